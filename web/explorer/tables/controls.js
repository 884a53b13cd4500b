// The forms above a table: its filters, its columns, and its groups.

import { html } from "../core/dom.js";
import { addressForm, checkbox, input, select } from "../parts/forms.js";
import { pathControl, pathIn } from "./paths.js";
import { tableAddress } from "./table.js";

/** @import { Child } from "../core/dom.js" */
/** @import { Names } from "./paths.js" */
/** @import { Table } from "./table.js" */

const OPERATORS = [
  { value: "=", text: "is" },
  { value: "!=", text: "is not" },
  { value: "~", text: "contains" },
  { value: "<", text: "is less than" },
  { value: "<=", text: "is at most" },
  { value: ">", text: "is more than" },
  { value: ">=", text: "is at least" },
];

const PERIODS = [
  { text: "only now", since: "", every: "" },
  { text: "the last 7 days", since: "7d", every: "" },
  { text: "the last 30 days", since: "30d", every: "" },
  { text: "the last 6 months", since: "6m", every: "1w" },
  { text: "the last year", since: "1y", every: "1w" },
];

/**
 * @param {Table} table As its address has it, which may leave the columns to the kind.
 * @param {Names} names
 * @param {string[]} columns Those that are shown. The first names a row's CI.
 * @param {Child} more A further fold.
 */
export function tableControls(table, names, columns, more) {
  const words = addressForm(
    "Find",
    (entries) => tableAddress(table, { text: entries.text("text") }),
    input("Words in any value", { name: "text", value: table.text }),
  );
  const folds = [
    fold("Columns", columnForm(table, names, columns)),
    fold("Groups and charts", groupForm(table, names)),
  ];
  return html(
    "div",
    { class: "panel controls" },
    html("div", { class: "bar" }, filterForm(table, names), words),
    html("div", { class: "folds" }, folds, more),
    activeSettings(table),
  );
}

/**
 * @param {string} title
 * @param {...Child} content
 */
export function fold(title, ...content) {
  return html("details", { name: "table-controls" }, html("summary", {}, title), ...content);
}

/**
 * @param {Table} table
 * @param {Names} names
 */
function filterForm(table, names) {
  return addressForm(
    "Add filter",
    (entries) => {
      // The space keeps a value such as "<none>" from being read as a part of the operator.
      const added = `${pathIn(entries, "field")} ${entries.text("operator")} ${entries.text("value")}`.trimEnd();
      return tableAddress(table, { where: [...table.where, added] });
    },
    pathControl("Field", "field", names),
    select("Condition", "operator", OPERATORS),
    input("Value", { name: "value", placeholder: "empty: no value" }),
  );
}

/**
 * @param {Table} table
 * @param {Names} names
 * @param {string[]} columns
 */
function columnForm(table, names, [first = "", ...shown]) {
  const offered = [...new Set([...shown, ...names.own])].filter((field) => field !== first);
  const boxes = offered.map((field) => checkbox("shown", field, shown.includes(field)));
  return addressForm(
    "Show these columns",
    (entries) => tableAddress(table, { fields: [first, ...entries.all("shown"), pathIn(entries, "column")] }),
    html("fieldset", { class: "wide" }, html("legend", {}, "Columns"), boxes),
    names.kind && pathControl("And this one", "column", names, "nothing"),
  );
}

/**
 * @param {Table} table
 * @param {Names} names
 */
function groupForm(table, names) {
  const own = { text: `the last ${table.since}`, since: table.since ?? "", every: table.every ?? "" };
  const periods = PERIODS.some(({ since }) => since === own.since) ? PERIODS : [...PERIODS, own];
  const choices = periods.map(({ since, text }) => ({ value: since, text }));
  return addressForm(
    "Draw",
    (entries) => {
      const added = (/** @type {string[]} */ names, /** @type {string} */ control) =>
        [...new Set([...names, pathIn(entries, control)])].filter(Boolean);
      const { since, every } = [own, ...PERIODS].find((it) => it.since === entries.text("since")) ?? own;
      return tableAddress(table, {
        groupBy: added(table.groupBy, "groupBy"),
        sums: added(table.sums, "sum"),
        since,
        every,
      });
    },
    pathControl(table.groupBy.length ? "Group also by" : "Group by", "groupBy", names, "nothing"),
    pathControl("Sum of", "sum", names, "nothing"),
    select("Over time", "since", choices, own.since),
  );
}

/** @param {Table} table */
function activeSettings(table) {
  /**
   * @param {"where" | "not" | "inLayer" | "notInLayer" | "groupBy" | "sums"} part
   * @param {string} start
   */
  const each = (part, start) =>
    table[part].map((text) => {
      const without = tableAddress(table, { [part]: table[part].filter((other) => other !== text) });
      return removable(start + text, without);
    });
  const links = [
    ...each("where", ""),
    ...each("not", "not "),
    ...each("inLayer", "in "),
    ...each("notInLayer", "not in "),
    ...each("groupBy", "grouped by "),
    ...each("sums", "sum of "),
    ...(table.since ? [removable(`over ${table.since}`, tableAddress(table, { since: null, every: null }))] : []),
  ];
  return links.length > 0 && html("div", { class: "bar" }, links);
}

/**
 * @param {string} text
 * @param {string} href
 */
function removable(text, href) {
  return html("a", { class: "tag chip", href, "aria-label": `Remove ${text}` }, text, " ×");
}
