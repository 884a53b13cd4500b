// The one way to write: a dry run first, and then the same request for real.

import { button, html, note, replace } from "../core/dom.js";
import { failure, loading } from "../core/load.js";
import { Entries, inWordsOf } from "./forms.js";

/** @import { Child } from "../core/dom.js" */

const UUID = /[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}/g;

/**
 * @template Report
 * @param {object} mending
 * @param {Child[]} mending.controls Without any, the dry run starts at once.
 * @param {(entries: Entries, dryRun: boolean) => Promise<Report>} mending.send
 * @param {(report: Report) => Child[]} mending.show
 * @param {(report: Report) => boolean} mending.changesSomething
 * @param {string} mending.action The text of the button that stores.
 */
export function mendingForm({ controls, send, show, changesSomething, action }) {
  const form = html("form", { class: "stack" }, ...controls, html("button", {}, "Show what would change"));
  const outcome = html("section", { tabindex: -1, "aria-label": "Outcome" });

  /** @type {typeof send} */
  const attempt = (entries, dryRun) =>
    send(entries, dryRun).catch((error) => {
      throw inWordsOf(form, error);
    });

  const startDryRun = () => {
    const entries = new Entries(form);
    replace(
      outcome,
      loading(async () => preview(entries, await attempt(entries, true))),
    );
  };

  /**
   * @param {Entries} entries
   * @param {Report} report
   * @returns {Child[]}
   */
  const preview = (entries, report) => [
    html("h2", {}, "Dry run"),
    note("Nothing has been stored."),
    ...show(report),
    changesSomething(report) && primary(button(action, () => store(entries, report))),
  ];

  /**
   * @param {Entries} entries
   * @param {Report} approved
   */
  const store = async (entries, approved) => {
    replace(outcome, html("p", { class: "loading", role: "status" }, "Storing…"));
    outcome.focus();
    form.inert = true;
    try {
      // The dry run may have stood on the screen for an hour.
      const current = await attempt(entries, true);
      if (essence(current) === essence(approved)) {
        replace(outcome, html("h2", {}, "Stored"), ...show(await attempt(entries, false)));
      } else {
        const warning = "The data has changed since the dry run, so nothing was stored. This is what would happen now.";
        replace(outcome, html("p", { class: "alert", role: "alert" }, warning), ...preview(entries, current));
        if (!outcome.isConnected) warnElsewhere(action, "The data had changed since the dry run.");
      }
    } catch (error) {
      const advice = note("A new dry run shows what is left to do.");
      replace(outcome, failure(/** @type {Error} */ (error)), advice, button("Repeat the dry run", startDryRun));
      if (!outcome.isConnected) warnElsewhere(action, /** @type {Error} */ (error).message);
    } finally {
      form.inert = false;
    }
  };

  form.addEventListener("submit", (event) => {
    event.preventDefault();
    startDryRun();
    outcome.focus();
  });
  // A dry run holds only for what was entered then.
  form.addEventListener("input", () => replace(outcome));
  if (controls.length === 0) startDryRun();
  return html("div", {}, controls.length > 0 && form, outcome);
}

/** @param {HTMLElement} element */
function primary(element) {
  element.classList.add("primary");
  return element;
}

/**
 * A report without the IDs of its CIs, as those of new ones differ in each dry run. A report has the latest changeset
 * of each of its layers, so it also differs if a change that is not listed does.
 * @param {unknown} report
 */
function essence(report) {
  return JSON.stringify(withoutIds(report));
}

/**
 * @param {unknown} part
 * @returns {unknown}
 */
function withoutIds(part) {
  if (typeof part === "string") return part.replace(UUID, "");
  if (typeof part !== "object" || part === null) return part;
  // An attribute's values stay as they are: a UUID among them is data, and a change of it must be noticed.
  return Object.entries(part).map(([key, inner]) => [key, key === "values" ? inner : withoutIds(inner)]);
}

/**
 * Tells of a write that did not succeed, after the user has left its page.
 * @param {string} action
 * @param {string} cause
 */
function warnElsewhere(action, cause) {
  const banner = html("p", { class: "alert", role: "alert" }, `“${action}” did not succeed. ${cause} `);
  banner.append(button("Dismiss", () => banner.remove()));
  document.querySelector("header")?.append(banner);
}
