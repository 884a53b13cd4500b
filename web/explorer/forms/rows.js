// The rows of a kind's form. Each gives what the user has asked of its field or relation, or nothing if that is to stay.

import { counted, html } from "../core/dom.js";
import { checkbox } from "../parts/forms.js";
import { ciName } from "../parts/links.js";
import { fieldControl } from "./fields.js";
import { picker } from "./picker.js";

/** @import { Child } from "../core/dom.js" */
/** @import { Kind } from "../core/server.js" */
/** @import { Entries } from "../parts/forms.js" */
/** @import * as Api from "../../test/generated/explorer.js" */

/** @typedef {Kind["relationDefinitions"][number]} Relation */
/**
 * What is to happen to one field or relation, with the words in which the dry run says so.
 * @template Input
 * @typedef {{input: Input, words: Child[]}} Wish
 */
/** @typedef {{element: HTMLElement, wishes: (entries: Entries) => Wish<Api.FieldChangeInput>[]}} FieldRow */
/** @typedef {{element: HTMLElement, wishes: (entries: Entries) => Wish<Api.RelationChangeInput>[]}} RelationRow */

const UNSET = { value: "UNSET", text: "Take the corrections away" };

/**
 * @param {Api.FieldDefinitionFragment} field
 * @param {string[]} preset
 * @returns {FieldRow}
 */
export function newField(field, preset) {
  const { element, read } = fieldControl(field, preset, field.name === "name");
  return { element, wishes: () => setting(field.name, read()) };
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
  if (undo) disableWhile(control.element, undo, () => Boolean(undo.querySelector(":checked")));
  const stated = current?.origins[0]?.value;
  const isMisfit = !current?.value && stated && stated.type !== "MASK";
  const misfit = isMisfit && html("small", { class: "muted" }, `“${stated.values.join(", ")}” does not fit its type.`);
  const old = current?.value && [html("del", {}, current.value.values.join(", ")), " → "];
  return {
    element: html("div", {}, control.element, misfit, undo),
    wishes: (entries) => {
      if (entries.all("unset").includes(name)) return [unsetting(name)];
      if (!control.isChanged()) return [];
      if (control.read().length) return setting(name, control.read(), old);
      // An emptied field is to read as empty, which takes a mask if another layer has a value.
      const action = layers.every((id) => id === entries.text("layer")) ? "UNSET" : "MASK";
      return [{ input: { name, action }, words: [old, "no value"] }];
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
  const choice = actionChoice(name, choices);
  disableWhile(control.element, choice, () => choice.value !== "SET");
  return {
    element: html("div", {}, control.element, choice),
    wishes: () => {
      if (choice.value === "SET") return setting(name, control.read());
      return [choice.value === "UNSET" ? unsetting(name) : { input: { name, action: "MASK" }, words: ["no value"] }];
    },
  };
}

/**
 * For a relation whose ends are all at hand.
 * @param {Relation} relation
 * @param {Kind} target
 * @param {{own?: string, present: string[]}} ci A new one has no ID.
 * @returns {RelationRow}
 */
export function relationOfOne(relation, target, { own, present }) {
  const { name } = relation;
  const { element, read } = picker(relation, target, { own, present });
  // An end that was once picked by hand outlasts a change of the field.
  const mayUnset = Boolean(own) && relation.linkFields.length > 0;
  const choice = actionChoice(name, [{ value: "SET", text: "As chosen" }, UNSET]);
  disableWhile(element, choice, () => choice.value === "UNSET");
  return {
    element: group(relation, element, mayUnset && choice),
    wishes: () => {
      if (choice.value === "UNSET") return [unsetting(name)];
      const added = read().filter((id) => !present.includes(id));
      const dropped = present.filter((id) => !read().includes(id));
      if (relation.one && added.length > 0) return relating(name, "SET", added);
      // An end that someone else has added meanwhile is to stay.
      return [...relating(name, "REMOVE", dropped), ...relating(name, "ADD", added)];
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
  const { element, read } = picker(relation, target, { present: [] });
  const adding = relation.one
    ? { value: "SET", text: "Set, if one is chosen" }
    : { value: "ADD", text: "Add the chosen" };
  const choice = actionChoice(name, [adding, { value: "REMOVE", text: "Remove the chosen" }, UNSET]);
  disableWhile(element, choice, () => choice.value === "UNSET");
  const size = count !== undefined && html("small", { class: "muted" }, `It leads to ${counted(count, "CI")}.`);
  return {
    element: group(relation, size, element, choice),
    wishes: () => {
      const action = /** @type {Api.RelationAction} */ (choice.value);
      return action === "UNSET" ? [unsetting(name)] : relating(name, action, read());
    },
  };
}

/**
 * Nothing if there is no value.
 * @param {string} name
 * @param {string[]} values
 * @param {Child} [old]
 */
function setting(name, values, old) {
  return values.length ? [{ input: { name, values }, words: [old, values.join(", ")] }] : [];
}

/** @param {string} name */
function unsetting(name) {
  return { input: { name, action: /** @type {const} */ ("UNSET") }, words: ["what the sources say"] };
}

/**
 * Nothing if there is no CI.
 * @param {string} name
 * @param {Exclude<Api.RelationAction, "UNSET">} action
 * @param {string[]} cis
 */
function relating(name, action, cis) {
  const start = { SET: "", ADD: "also ", REMOVE: "no longer " }[action];
  const names = cis.flatMap((id, position) => [position > 0 && ", ", ciName(id)]);
  return cis.length ? [{ input: { name, action, cis }, words: [start, names] }] : [];
}

/**
 * What would be ignored cannot be entered.
 * @param {HTMLElement} element
 * @param {HTMLElement} switcher
 * @param {() => boolean} isIgnored
 */
function disableWhile(element, switcher, isIgnored) {
  switcher.addEventListener("change", () => {
    for (const control of element.querySelectorAll("input, select, textarea, button")) {
      control.toggleAttribute("disabled", isIgnored());
    }
  });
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
