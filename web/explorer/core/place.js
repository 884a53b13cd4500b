// Remembers how far each entry of the history was scrolled and what had the focus, for Back and for a reload.
//
// The browser would do that itself, but it tries before the page has been loaded.

import { currentAddress } from "./address.js";

/** @typedef {{page: string, top: number, id: string | undefined, href: string | null | undefined}} Place */

history.scrollRestoration = "manual";
addEventListener("pagehide", leavePlace);

/** @type {{key: string, page: string} | undefined} The entry whose page is loaded and shown. */
let shown;
/** @type {Place | undefined} */
let left;

/** Call it before a page is taken away. */
export function leavePlace() {
  if (!shown) return;
  const focused = document.activeElement;
  left = { page: shown.page, top: scrollY, id: focused?.id, href: focused?.getAttribute("href") };
  sessionStorage.setItem(shown.key, JSON.stringify(left));
  shown = undefined;
}

/** Call it when a page has been loaded. */
export function restorePlace() {
  if (!history.state?.key) history.replaceState({ key: `place ${Math.random()}` }, "");
  shown = { key: history.state.key, page: currentAddress().page };
  const stored = sessionStorage.getItem(shown.key);
  /** @type {Place | undefined} */
  const before = stored ? JSON.parse(stored) : undefined;

  // Whoever began to type while the page was loading keeps the focus.
  if (document.activeElement?.matches("input, select, textarea")) return;
  scrollTo(0, before?.top ?? 0);
  const link = before?.href && document.querySelector(`main a[href="${CSS.escape(before.href)}"]`);
  // A control that changed the address, such as a column's heading, keeps the focus too.
  const control = left?.page === shown.page && left.id && document.getElementById(left.id);
  const target = link || control;
  if (target instanceof HTMLElement || target instanceof SVGElement) target.focus({ preventScroll: Boolean(link) });
}
