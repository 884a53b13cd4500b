// The one way to show a list. A long one grows page by page, and the address remembers how far.

import { amendAddress, currentAddress } from "./address.js";
import { button, card, html, note, replace } from "./dom.js";
import { failure, loading } from "./load.js";

/** @import { Child } from "./dom.js" */

/**
 * @template Item
 * @typedef {object} Column
 * @property {Child} heading
 * @property {(item: Item) => Child} cell
 * @property {"ascending" | "descending"} [sorted]
 */

/**
 * @template Item
 * @typedef {{nodes: Item[], totalCount: number, pageInfo: {hasNextPage: boolean, endCursor?: string | null}}} Connection
 */

/** @typedef {{first: number, after: string | null}} Paging */

/** Stands in for the list of something that has gone meanwhile. */
export const EMPTY_PAGE = { nodes: [], totalCount: 0, pageInfo: { hasNextPage: false } };

const PAGE_SIZE = 50;
/** The most rows that come back after a reload. */
const MAX_RESTORED = 2000;

/**
 * @template Item
 * @param {(page: Paging) => Promise<Connection<Item>>} fetch Give its parameter a type, or `Item` becomes `any`.
 * @param {object} list
 * @param {string} list.name What the items are. No two lists of a page have the same name.
 * @param {NoInfer<Column<Item>[]>} list.columns
 * @param {Child} [list.empty] What to say if there is no item.
 */
export function pagedList(fetch, { name, columns, empty = "None." }) {
  const key = `shown.${name}`;
  return loading(async () => {
    const shown = Number(currentAddress().parameters.get(key)) || 0;
    let page = await fetch({ first: Math.min(Math.max(shown, PAGE_SIZE), MAX_RESTORED), after: null });
    if (page.nodes.length === 0) return [note(empty)];

    const body = html("tbody", {}, rows(page.nodes, columns));
    const footer = html("div", { class: "bar" });
    const count = () => note(body.rows.length, " of ", page.totalCount);
    const more = button("Show more", async () => {
      if (more.ariaDisabled) return;
      more.ariaDisabled = "true";
      try {
        page = await fetch({ first: PAGE_SIZE, after: page.pageInfo.endCursor ?? null });
        if (!body.isConnected) return;
        const added = rows(page.nodes, columns);
        body.append(...added);
        amendAddress({ [key]: String(body.rows.length) });
        replace(footer, page.pageInfo.hasNextPage && more, count());
        added[0]?.setAttribute("tabindex", "-1");
        added[0]?.focus();
      } catch (error) {
        replace(footer, more, failure(/** @type {Error} */ (error)));
        more.focus();
      } finally {
        more.ariaDisabled = null;
      }
    });
    if (page.pageInfo.hasNextPage) replace(footer, more, count());
    return [frame(name, columns, body), footer];
  });
}

/**
 * A list whose items are all at hand.
 * @template Item
 * @param {string} name
 * @param {Item[]} items
 * @param {NoInfer<Column<Item>[]>} columns
 */
export function list(name, items, columns) {
  return items.length ? frame(name, columns, html("tbody", {}, rows(items, columns))) : note("None.");
}

/**
 * @template Item
 * @param {string} name
 * @param {Column<Item>[]} columns
 * @param {HTMLElement} body
 */
function frame(name, columns, body) {
  const headings = columns.map(({ heading, sorted }) => html("th", { scope: "col", "aria-sort": sorted }, heading));
  return card(name, html("table", {}, html("thead", {}, html("tr", {}, headings)), body));
}

/**
 * @template Item
 * @param {Item[]} items
 * @param {Column<Item>[]} columns
 */
function rows(items, columns) {
  return items.map((item) => {
    // On a narrow screen the cells stand one below the other, each with its label.
    const cells = columns.map(({ heading, cell }) => {
      const content = html("div", {}, cell(item));
      return html("td", { "data-label": typeof heading === "string" && heading }, content);
    });
    return html("tr", {}, cells);
  });
}
