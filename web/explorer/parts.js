// The pieces that several pages show.

import { query } from "./api.js";
import { html, row, table } from "./dom.js";

/** @typedef {import("./dom.js").Child} Child */
/** @typedef {{type: string, isArray: boolean, values: string[]}} Value */

const LONG_VALUE = 300;

export const PAGE = "totalCount pageInfo { hasNextPage endCursor }";
export const VALUE = "{ type isArray values }";
export const CHANGE = `... on AttributeChange { kind ciID ciName name before ${VALUE} after ${VALUE} }
  ... on RelationChange { kind fromID fromName predicate isMask toID toName }`;

/**
 * @param {string} page
 * @param {Record<string, string>} parameters
 */
export function address(page, parameters) {
  return `#/${page}?${new URLSearchParams(parameters)}`;
}

/**
 * @param {string} id
 * @param {string | null} name
 */
export function ciLink(id, name) {
  return html("a", { href: address("ci", { id }) }, name || id);
}

/** @param {{id: string}} changeset */
export function changesetLink({ id }) {
  return html("a", { href: address("changeset", { id }) }, `#${id}`);
}

/** @param {{id: string}} layer */
export function layerTag({ id }) {
  return html("a", { class: "tag", href: address("search", { layer: id }) }, id);
}

/** @param {string} word A status, or a kind of change. */
export function status(word) {
  return html("span", { class: word }, word.toLowerCase());
}

/** @param {string} moment */
export function time(moment) {
  const shown = new Date(moment).toLocaleString([], { dateStyle: "medium", timeStyle: "medium" });
  return html("time", { datetime: moment }, shown);
}

/** @param {Value} value */
export function value({ type, isArray, values }) {
  const text = type === "MASK" ? "(masked)" : isArray ? `[${values.join(", ")}]` : values.join("");
  if (text.length <= LONG_VALUE) return html("span", { class: "value", title: type }, text);
  return html("details", { class: "value" }, html("summary", {}, `${text.slice(0, 80)}…`), text);
}

/**
 * What an attribute or a relation became.
 * @param {any} change
 * @returns {Child[]}
 */
export function difference(change) {
  if (change.predicate) {
    return [
      ciLink(change.fromID, change.fromName),
      ` ${change.predicate} `,
      ciLink(change.toID, change.toName),
      change.isMask && " (masked)",
    ];
  }
  const { name, before, after } = change;
  return [`${name}: `, before && html("del", {}, value(before)), before && after && " → ", after && value(after)];
}

/**
 * A table of a long list, with a button for its next page.
 * @param {string} text A query that takes `$after`, and whose innermost field is called `list`.
 * @param {Record<string, unknown>} variables
 * @param {string[]} headings
 * @param {(node: any) => (Child | Child[])[]} cells
 */
export async function pagedTable(text, variables, headings, cells) {
  /** @param {string | null} after */
  const fetchPage = async (after) => {
    const data = await query(text, { ...variables, after });
    return data.list ?? Object.values(data)[0].list;
  };
  let page = await fetchPage(null);
  const rows = () => page.nodes.map((/** @type {any} */ node) => row(cells(node)));
  const card = table(headings, rows());
  const more = html("button", { type: "button" }, "Show more of ", page.totalCount);
  more.addEventListener("click", async () => {
    const shown = page;
    const next = await fetchPage(shown.pageInfo.endCursor);
    if (page !== shown) return;
    page = next;
    card.querySelector("tbody")?.append(...rows());
    if (!page.pageInfo.hasNextPage) more.remove();
  });
  if (page.pageInfo.hasNextPage) card.append(more);
  return card;
}
