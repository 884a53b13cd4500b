// The forms above a table: its filters, its columns and its groups.

import { changedAddress } from "../core/address.js";
import { html } from "../core/dom.js";
import { addressForm, checkbox, input, select } from "./forms.js";

/**
 * The schema's `TableInput`.
 * @typedef {object} Table
 * @property {string | undefined} kind
 * @property {string} text
 * @property {string[]} where
 * @property {string[]} fields
 * @property {string[]} sort
 * @property {string[]} groupBy
 * @property {string[]} sums
 */
/**
 * @typedef {object} Choices
 * @property {string} name The column that names a row's CI.
 * @property {string[]} all
 * @property {string[]} usual The columns that are shown until the user chooses.
 */

const OPERATORS = [
  { value: "=", text: "is" },
  { value: "!=", text: "is not" },
  { value: "~", text: "contains" },
  { value: "<", text: "is less than" },
  { value: "<=", text: "is at most" },
  { value: ">", text: "is more than" },
  { value: ">=", text: "is at least" },
];

/**
 * @param {string} field
 * @param {string} operator
 * @param {string} value
 */
function condition(field, operator, value) {
  // The space keeps a value such as "<none>" from being read as a part of the operator.
  return `${field} ${operator} ${value}`.trimEnd();
}

/**
 * @param {Table} table
 * @param {Choices} choices
 */
export function tableControls(table, choices) {
  const filter = addressForm(
    "Add filter",
    (entries) => {
      const added = condition(entries.text("field"), entries.text("operator"), entries.text("value"));
      return changedAddress({ where: [...table.where, added] });
    },
    select("Field", "field", choices.all),
    select("Condition", "operator", OPERATORS),
    input("Value", { name: "value", placeholder: "empty: no value" }),
  );
  const words = addressForm(
    "Find",
    (entries) => changedAddress({ text: entries.text("text") }),
    input("Words in any value", { name: "text", value: table.text }),
  );
  const layout = html("details", {}, html("summary", {}, "Columns, groups and sums"), layoutForm(table, choices));
  return html("div", {}, html("div", { class: "bar" }, filter, words), layout, activeFilters(table));
}

/**
 * @param {Table} table
 * @param {Choices} choices
 */
function layoutForm({ fields, groupBy, sums }, { name, all }) {
  const boxes = all.filter((field) => field !== name).map((field) => checkbox("field", field, fields.includes(field)));
  const optional = [{ value: "", text: "nothing" }, ...all];
  return addressForm(
    "Apply",
    (entries) =>
      changedAddress({
        field: [name, ...entries.all("field")],
        groupBy: entries.all("groupBy"),
        sum: entries.all("sum"),
      }),
    html("fieldset", { class: "wide" }, html("legend", {}, "Columns"), boxes),
    select("Group by", "groupBy", optional, groupBy[0]),
    select("And by", "groupBy", optional, groupBy[1]),
    select("Sum of", "sum", optional, sums[0]),
  );
}

/** @param {Table} table */
function activeFilters({ where, groupBy }) {
  const links = where.map((text) => removable(text, changedAddress({ where: where.filter((it) => it !== text) })));
  if (groupBy.length) links.push(removable(`grouped by ${groupBy.join(", ")}`, changedAddress({ groupBy: null })));
  return links.length > 0 && html("div", { class: "bar" }, links);
}

/**
 * @param {string} text
 * @param {string} href
 */
function removable(text, href) {
  return html("a", { class: "tag", href, "aria-label": `Remove ${text}` }, text, " ×");
}
