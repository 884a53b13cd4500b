// Chooses CIs of one kind, by searching for them.

import { button, html, note, replace } from "../core/dom.js";
import { loading } from "../core/load.js";
import { ciName } from "../parts/links.js";
import { rowsOf } from "../tables/table.js";

/** @import { Kind } from "../core/server.js" */
/** @import { Row } from "../tables/table.js" */

const SHOWN = 8;
/** How many further fields tell hits of one name apart. */
const DETAILS = 2;
/** It searches when the user has not typed for so many milliseconds. */
const PAUSE = 250;

/**
 * @param {{name: string, one: boolean}} relation
 * @param {Kind} kind The one to which it leads.
 * @param {{own?: string, present: string[]}} ci The ID of the CI that is changed, and those that are chosen at first.
 */
export function picker({ name, one }, kind, { own, present }) {
  /** @type {Map<string, string | undefined>} The name of each, if it is known. */
  const chosen = new Map(present.map((id) => [id, undefined]));
  const chips = html("ul", { class: "chosen", "aria-label": `Chosen for ${name}` });
  const search = html("input", {
    type: "search",
    name: `find.${name}`,
    placeholder: `Find a CI of the kind ${kind.name}`,
    "aria-label": `Find ${name}`,
    autocomplete: "off",
  });
  const hits = html("div", { "aria-live": "polite" });

  const showChosen = () => {
    const items = [...chosen].map(([id, known]) => {
      const label = ciName(id, known);
      const drop = button("", () => change(() => chosen.delete(id)));
      replace(drop, html("span", { class: "unseen" }, "Drop "), label, html("span", { "aria-hidden": "true" }, " ×"));
      drop.classList.add("chip");
      return html("li", {}, drop);
    });
    replace(chips, items);
  };
  /** @param {() => void} edit */
  const change = (edit) => {
    edit();
    showChosen();
    search.value = "";
    search.setCustomValidity("");
    replace(hits);
    search.focus();
    chips.dispatchEvent(new Event("input", { bubbles: true }));
  };
  /** @param {Row} row */
  const hit = ({ ciID, cells: [label, ...details] }) => {
    const choose = button(label?.values[0] ?? ciID ?? "", () =>
      change(() => {
        if (one) chosen.clear();
        chosen.set(ciID ?? "", label?.values[0]);
      }),
    );
    const more = details.flatMap((cell) => cell?.values.slice(0, 1) ?? []).join(" · ");
    return html("li", {}, choose, " ", html("span", { class: "muted" }, more));
  };

  let timer = 0;
  const find = () => {
    clearTimeout(timer);
    const text = search.value.trim();
    const load = async () => {
      const { rows, total } = await candidates(kind, text);
      if (total === 0) return [note(`No ${kind.name} fits.`)];
      const rest = total > rows.length && note("These are ", rows.length, " of ", total, ". Type more to narrow them.");
      return [html("ul", { class: "hits" }, rows.filter(({ ciID }) => ciID !== own).map(hit)), rest];
    };
    replace(hits, loading(load));
  };
  search.addEventListener("input", () => {
    clearTimeout(timer);
    // A name that is only typed would be ignored without a word.
    search.setCustomValidity(search.value.trim() ? "Choose one of the hits, or empty this box." : "");
    if (search.value) timer = window.setTimeout(find, PAUSE);
    else replace(hits);
  });
  search.addEventListener("keydown", (event) => {
    if (event.key !== "Enter") return;
    event.preventDefault();
    find();
  });
  showChosen();
  return { element: html("div", { class: "picker" }, chips, search, hits), read: () => [...chosen.keys()] };
}

/**
 * Those with exactly this name come first. A change is made against all layers as they are now, whatever the view.
 * @param {Kind} kind
 * @param {string} text
 */
async function candidates(kind, text) {
  const fields = kind.fieldDefinitions.slice(0, 1 + DETAILS).map((field) => field.name);
  const ask = (/** @type {object} */ condition) =>
    rowsOf({ kind: kind.name, fields, sort: ["name"], ...condition }, { first: SHOWN }, {});
  const [exact, all] = await Promise.all([ask({ where: [`name==${JSON.stringify(text)}`] }), ask({ text })]);
  const others = all.nodes.filter((row) => exact.nodes.every(({ ciID }) => ciID !== row.ciID));
  return { rows: [...exact.nodes, ...others].slice(0, SHOWN), total: Math.max(all.totalCount, exact.totalCount) };
}
