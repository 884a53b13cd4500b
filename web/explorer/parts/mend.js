// The one way to write: a dry run first, and then the same request for real, which the server holds to that dry run.

import { address } from "../core/address.js";
import { button, html, note, replace } from "../core/dom.js";
import { Failure } from "../core/failure.js";
import { allLoaded, loading, waiting, wayOn } from "../core/load.js";
import { Entries } from "./forms.js";
import { announce } from "./header.js";
import { inWordsOf } from "./wording.js";

/** @import { Child } from "../core/dom.js" */

/** @typedef {{skip: number, first: number}} Excerpt The part of each of a report's lists that is wanted. */
/** @typedef {Excerpt & {dryRun: boolean, previewID: string | null}} Run */
/** @typedef {{totals: Child[], details: Child[]}} Outcome The button that stores stands between the two. */

/** @type {Excerpt} */
const FIRST_EXCERPT = { skip: 0, first: 200 };

/**
 * @template Report
 * @param {object} mending
 * @param {Child[]} mending.controls Without any, the dry run starts at once.
 * @param {(entries: Entries, run: Run) => Promise<Report>} mending.send
 * @param {(report: Report, more: (excerpt: Excerpt) => Promise<Report>, form: HTMLFormElement) => Outcome} mending.show
 * @param {(report: Report) => string | null | undefined} mending.previewOf Nothing if there is nothing to store.
 * @param {string} mending.action The text of the button that stores.
 * @param {Child} [mending.onward] Where to go once it is stored.
 */
export function mendingForm({ controls, send, show, previewOf, action, onward }) {
  const submit = html("div", { class: "bar" }, html("button", { class: "primary" }, "Show what would change"));
  const form = html("form", { class: "stack panel" }, ...controls, submit);
  const outcome = html("section", { tabindex: -1, "aria-label": "Outcome" });

  /** @type {typeof send} */
  const attempt = (entries, run) =>
    send(entries, run).catch(async (error) => {
      throw await inWordsOf(form, error);
    });

  /** @param {string} [warning] */
  const startDryRun = (warning) => {
    const entries = new Entries(form);
    const dryRun = (/** @type {Excerpt} */ excerpt) => attempt(entries, { ...excerpt, dryRun: true, previewID: null });
    const load = async () => {
      const report = await dryRun(FIRST_EXCERPT);
      const previewID = previewOf(report);
      const more = async (/** @type {Excerpt} */ excerpt) => {
        const again = await dryRun(excerpt);
        if (previewOf(again) === previewID) return again;
        throw new Failure("The data has changed since this dry run. Start a new one.", { code: "CONFLICT" });
      };
      const { totals, details } = show(report, more, form);
      const confirm = previewID && button(action, () => store(entries, previewID));
      if (confirm) confirm.classList.add("primary");
      const bar = html("div", { class: "bar" }, confirm, note("Nothing has been stored."));
      return [html("h2", {}, "Dry run"), ...totals, bar, ...details];
    };
    replace(outcome, warning && html("p", { class: "alert", role: "alert" }, warning), loading(load));
    // The page is long enough for that only once the answer is in it.
    if (controls.length > 0) allLoaded().then(() => document.activeElement === outcome && outcome.scrollIntoView());
  };

  /**
   * @param {Entries} entries
   * @param {string} previewID
   */
  const store = async (entries, previewID) => {
    // A write that hangs may still be stored, so it is not offered again.
    const changesets = html("a", { href: address("changesets") }, "the changesets");
    replace(
      outcome,
      waiting("Storing…", "The server has not answered yet. Whether it has stored this shows in ", changesets, "."),
    );
    outcome.focus();
    form.inert = true;
    try {
      const report = await attempt(entries, { ...FIRST_EXCERPT, dryRun: false, previewID });
      const { totals, details } = show(report, async () => report, form);
      const bar = html("div", { class: "bar" }, onward);
      replace(outcome, html("h2", { class: "stored" }, "Stored"), ...totals, bar, ...details);
      // It knows the values from before, and would create a CI a second time.
      form.remove();
    } catch (error) {
      const isOutdated = error instanceof Failure && error.place[0] === "previewID";
      const outdated = "The data has changed since the dry run, so nothing was stored.";
      if (!outcome.isConnected) {
        announce(`“${action}” did not succeed. ${isOutdated ? outdated : /** @type {Error} */ (error).message}`);
      } else if (isOutdated) {
        startDryRun(`${outdated} This is what would happen now.`);
      } else {
        replace(outcome, ...(await wayOn(error, () => startDryRun())), note("A new dry run shows what is left to do."));
      }
    } finally {
      form.inert = false;
    }
  };

  form.addEventListener("submit", (event) => {
    event.preventDefault();
    startDryRun();
    outcome.focus({ preventScroll: true });
    outcome.scrollIntoView();
  });
  // A dry run holds only for what was entered then.
  form.addEventListener("input", () => replace(outcome));
  if (controls.length === 0) startDryRun();
  return html("div", {}, controls.length > 0 && form, outcome);
}
