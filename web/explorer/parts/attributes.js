// A CI's attributes and fields, each with its origin and with what it overrides.

import { address } from "../core/address.js";
import { html } from "../core/dom.js";
import { list } from "../core/list.js";
import { markedDifference } from "./difference.js";
import { changesetLink, layerTag } from "./links.js";
import { comparedValue, VALUE, value } from "./values.js";

/** @import { Column } from "../core/list.js" */
/** @import { FieldFragment as Field, OriginFragment as Origin } from "../../test/generated/explorer.js" */

export const FIELD = /* GraphQL */ `fragment Field on FieldValue {
  name isList value { ...Value } origins { ...Origin } originValues { ...Value }
}
fragment Origin on Attribute { name value { ...Value } layer { id } changeset { id } } ${VALUE}`;

/**
 * @param {{id: string, mayCorrect: boolean}} ci
 * @param {(Origin & {overridden: Origin[]})[]} attributes
 */
export function attributeList({ id, mayCorrect }, attributes) {
  return list("Attributes", attributes, [
    { heading: "Name", cell: ({ name }) => html("span", { class: "name" }, name) },
    { heading: "Value", cell: (it) => [value(it.value), ...it.overridden.map((lower) => below(it, lower, it.name))] },
    { heading: "Origin", cell: (it) => origin(it, it.name) },
    ...(mayCorrect ? [correction((attribute) => address("correct", { id, attribute }))] : []),
  ]);
}

/**
 * @param {{id: string, kind: string, mayCorrect: boolean}} ci
 * @param {Field[]} fields
 */
export function fieldList({ id, kind, mayCorrect }, fields) {
  return list(`Fields of ${kind}`, fields, [
    { heading: "Field", cell: ({ name }) => html("span", { class: "name" }, name) },
    { heading: "Value", cell: fieldValue },
    { heading: "Origin", cell: fieldOrigin },
    ...(mayCorrect ? [correction((field) => address("correct", { id, kind, field }))] : []),
  ]);
}

/** @param {Field} field */
export function fieldValue({ name, value: own, origins, originValues }) {
  // Layers may have a field in different units, and can only be compared in its own.
  const [winner, ...lower] = origins.map((it, position) => ({ ...it, value: originValues[position] ?? it.value }));
  const why = !winner ? "no value" : winner.value.type === "MASK" ? "masked" : "does not fit the field's type";
  const others = winner ? lower.map((each) => below(winner, each, name)) : [];
  return [own ? value(own) : html("em", { class: "muted" }, why), ...others];
}

/** @param {Field} field */
export function fieldOrigin({ name, origins: [winner] }) {
  return winner && origin(winner, name);
}

/**
 * @param {Origin} origin
 * @param {string} shownAs The name of its row.
 */
function origin({ name, layer, changeset }, shownAs) {
  const attribute = name !== shownAs && name !== "__name" && html("span", { class: "muted name" }, ` as ${name}`);
  return [layerTag(layer), " ", changesetLink(changeset), attribute];
}

/**
 * What a lower layer says.
 * @param {Origin} winner
 * @param {Origin} lower
 * @param {string} shownAs
 */
function below(winner, lower, shownAs) {
  const line = (/** @type {import("../core/dom.js").Child[]} */ ...words) => html("div", { class: "below" }, ...words);
  const source = origin(lower, shownAs);
  if (JSON.stringify(winner.value) === JSON.stringify(lower.value)) return line("agrees with ", source);
  const marked = markedDifference(lower.value, winner.value);
  if (marked) return line("overrides ", source, " ", marked);
  const verb = winner.value.type === "MASK" ? "hides " : "overrides ";
  return line(verb, html("del", {}, comparedValue(lower.value, winner.value)), " ", source);
}

/**
 * @param {(name: string) => string} target
 * @returns {Column<{name: string}>}
 */
function correction(target) {
  return {
    heading: "Mend",
    cell: ({ name }) => html("a", { href: target(name), "aria-label": `Correct ${name}` }, "Correct"),
  };
}
