// A CI's attributes and fields, each with its origin and with what it overrides.

import { address } from "../core/address.js";
import { html } from "../core/dom.js";
import { list } from "../core/list.js";
import { changesetLink, layerTag } from "./links.js";
import { comparedValue, value } from "./values.js";

/** @import { Column } from "../core/list.js" */
/** @import { CiQuery, OriginFragment as Origin } from "../../test/generated/explorer.js" */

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
 * @param {CiQuery["kindsOf"][number]["fields"]} fields
 */
export function fieldList({ id, kind, mayCorrect }, fields) {
  return list(`Fields of ${kind}`, fields, [
    { heading: "Field", cell: ({ name }) => html("span", { class: "name" }, name) },
    {
      heading: "Value",
      cell: ({ name, value: own, origins: [winner, ...lower] }) => {
        const why = !winner ? "no value" : winner.value.type === "MASK" ? "masked" : "does not fit the field's type";
        const others = winner ? lower.map((each) => below(winner, each, name)) : [];
        return [own ? value(own) : html("em", { class: "muted" }, why), ...others];
      },
    },
    { heading: "Origin", cell: ({ name, origins: [winner] }) => winner && origin(winner, name) },
    ...(mayCorrect ? [correction((field) => address("correct", { id, kind, field }))] : []),
  ]);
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
  const agrees = winner.name === lower.name && JSON.stringify(winner.value) === JSON.stringify(lower.value);
  const verb = winner.value.type === "MASK" ? "hides " : "overrides ";
  const said = agrees ? "agrees with" : [verb, html("del", {}, comparedValue(lower.value, winner.value))];
  return html("div", { class: "below" }, said, " ", origin(lower, shownAs));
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
