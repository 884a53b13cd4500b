// The rows of a kind's form. Each gives what the user has asked of its field or relation, or nothing if that is to stay.

import { counted, html } from "../core/dom.js";
import { checkbox } from "../parts/forms.js";
import { fieldControl } from "./fields.js";
import { picker } from "./picker.js";

/** @import { Child } from "../core/dom.js" */
/** @import { Kind } from "../core/server.js" */
/** @import { Entries } from "../parts/forms.js" */
/** @import * as Api from "../../test/generated/explorer.js" */

/** @typedef {Kind["relationDefinitions"][number]} Relation */
/** @typedef {{element: HTMLElement, change: (entries: Entries) => Api.FieldChangeInput | undefined}} FieldRow */
/** @typedef {{element: HTMLElement, change: (entries: Entries) => Api.RelationChangeInput | undefined}} RelationRow */

const UNSET = { value: "UNSET", text: "Take the corrections away" };

/**
 * @param {Api.FieldDefinitionFragment} field
 * @param {string[]} preset
 * @returns {FieldRow}
 */
export function newField(field, preset) {
  const { element, read } = fieldControl(field, preset, field.name === "name");
  return { element, change: () => (read().length ? { name: field.name, values: read() } : undefined) };
}

/**
 * @param {Api.FieldDefinitionFragment} field
 * @param {Api.FieldFragment | undefined} current
 * @param {string[]} manualLayers
 * @returns {FieldRow}
 */
export function fieldOfOne(field, current, manualLayers) {
  const { name } = field;
  const control = fieldControl(field, current?.value?.values ?? []);
  const layers = current?.origins.map((origin) => origin.layer.id) ?? [];
  const hasSource = layers.some((id) => !manualLayers.includes(id));
  const isCorrected = hasSource && layers.some((id) => manualLayers.includes(id));
  const undo = isCorrected && checkbox("unset", name, false, `Take the correction of ${name} away`);
  return {
    element: html("div", {}, control.element, undo),
    change: (entries) => {
      if (entries.all("unset").includes(name)) return { name, action: "UNSET" };
      if (!control.isChanged()) return undefined;
      if (control.read().length) return { name, values: control.read() };
      // An emptied field is to read as empty, which takes a mask if another layer has a value.
      return { name, action: layers.every((id) => id === entries.text("layer")) ? "UNSET" : "MASK" };
    },
  };
}

/**
 * @param {Api.FieldDefinitionFragment} field
 * @returns {FieldRow}
 */
export function fieldOfMany(field) {
  const { name } = field;
  const control = fieldControl(field, []);
  const choices = [{ value: "SET", text: "Set, if it is filled in" }, { value: "MASK", text: "Hide the value" }, UNSET];
  return {
    element: html("div", {}, control.element, actionChoice(name, choices)),
    change: (entries) => {
      const action = /** @type {Api.CorrectionAction} */ (entries.text(`action.${name}`));
      if (action !== "SET") return { name, action };
      return control.read().length ? { name, values: control.read() } : undefined;
    },
  };
}

/**
 * For a relation whose ends are all at hand.
 * @param {Relation} relation
 * @param {Kind} target
 * @param {string[]} present
 * @returns {RelationRow}
 */
export function relationOfOne(relation, target, present) {
  const { name } = relation;
  const { element, read } = picker(relation, target, present);
  return {
    element: group(relation, element),
    change: () => {
      const added = read().filter((id) => !present.includes(id));
      const dropped = present.filter((id) => !read().includes(id));
      // An end that someone else has added meanwhile is to stay, where that can be said.
      if (dropped.length === 0 && added.length === 0) return undefined;
      if (added.length === 0) return { name, action: "REMOVE", cis: dropped };
      return dropped.length === 0 && !relation.one ? { name, action: "ADD", cis: added } : { name, cis: read() };
    },
  };
}

/**
 * For several CIs, or for one that has too many ends to show.
 * @param {Relation} relation
 * @param {Kind} target
 * @param {number} [count] Of that one's ends.
 * @returns {RelationRow}
 */
export function relationOfMany(relation, target, count) {
  const { name } = relation;
  const { element, read } = picker(relation, target, []);
  const adding = relation.one
    ? { value: "SET", text: "Set, if one is chosen" }
    : { value: "ADD", text: "Add the chosen" };
  const choices = [adding, { value: "REMOVE", text: "Remove the chosen" }, UNSET];
  const size = count !== undefined && html("small", { class: "muted" }, `It leads to ${counted(count, "CI")}.`);
  return {
    element: group(relation, size, element, actionChoice(name, choices)),
    change: (entries) => {
      const action = /** @type {Api.RelationAction} */ (entries.text(`action.${name}`));
      if (action === "UNSET") return { name, action };
      return read().length ? { name, action, cis: read() } : undefined;
    },
  };
}

/**
 * @param {Relation} relation
 * @param {...Child} children
 */
function group({ name, description, linkFields }, ...children) {
  const hints = [description, linkFields.length > 0 && `It also follows from ${linkFields.join(" and ")}`].filter(
    Boolean,
  );
  const hint = hints.length > 0 && html("small", { class: "muted" }, hints.join(". "));
  return html("fieldset", { class: "relation" }, html("legend", {}, name), ...children, hint);
}

/**
 * @param {string} name
 * @param {{value: string, text: string}[]} choices
 */
function actionChoice(name, choices) {
  const options = choices.map(({ value, text }) => html("option", { value }, text));
  return html("select", { class: "quiet", name: `action.${name}`, "aria-label": `What to do with ${name}` }, options);
}
