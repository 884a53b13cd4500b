// A control for each type of field.

import { html } from "../core/dom.js";
import { localTime } from "../parts/forms.js";

/** @import { Attributes } from "../core/dom.js" */
/** @import { FieldDefinitionFragment as Definition } from "../../test/generated/explorer.js" */

/**
 * @typedef {object} FieldControl
 * @property {HTMLElement} element
 * @property {() => string[]} read Its items as the server takes them. An empty control has none.
 * @property {() => boolean} isChanged
 */

/** @type {Record<string, Attributes>} */
const INPUTS = {
  Int: { type: "number", step: 1 },
  // A browser's number would round it.
  BigInt: { inputmode: "numeric" },
  Float: { type: "number", step: "any" },
  Date: { type: "date" },
  DateTime: { type: "datetime-local", step: 1 },
  IP: { placeholder: "192.0.2.1" },
};

/**
 * @param {Definition} field
 * @param {string[]} items What it has now.
 * @returns {FieldControl}
 */
export function fieldControl(field, items, isRequired = false) {
  const control = controlFor(field, items);
  control.name = `field.${field.name}`;
  control.required = isRequired;
  // A browser rewrites what it is given, so only its own first value tells whether the user has changed anything.
  const untouched = control.value;
  const hints = [
    field.description,
    field.isList && "One on each line",
    field.type === "JSON" && "As JSON",
    control.type === "datetime-local" && "In your local time",
  ].filter(Boolean);
  // A field that its kind requires may stay empty, which is then a finding.
  const need = isRequired ? " (required)" : field.required && " (expected)";
  const caption = html("span", {}, field.name, html("span", { class: "muted" }, need));
  const element = html(
    "label",
    {},
    caption,
    control,
    hints.length > 0 && html("small", { class: "muted" }, hints.join(". ")),
  );
  const read = () => {
    const texts = (field.isList ? control.value.split("\n") : [control.value])
      .map((text) => text.trim())
      .filter(Boolean);
    return control.type === "datetime-local" ? texts.map((text) => new Date(text).toISOString()) : texts;
  };
  return { element, read, isChanged: () => control.value !== untouched };
}

/**
 * @param {Definition} field
 * @param {string[]} items
 */
function controlFor({ type, isList, oneOf }, items) {
  const [text = ""] = items;
  if (isList || type === "JSON" || text.includes("\n")) {
    return html("textarea", { rows: Math.min(Math.max(items.length + 1, 2), 8) }, items.join("\n"));
  }
  const choices = oneOf ?? (type === "Boolean" ? ["true", "false"] : null);
  if (choices) {
    // A source may have sent a value that the kind does not allow.
    const options = [...new Set(["", ...choices, text])].map((value) =>
      html("option", { value, selected: value === text }, value),
    );
    return html("select", {}, options);
  }
  return html("input", { ...INPUTS[type], value: type === "DateTime" && text ? localTime(text) : text });
}
