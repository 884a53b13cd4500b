// Labelled controls, and forms that lead to an address.

import { go } from "../core/address.js";
import { html } from "../core/dom.js";

/** @import { Attributes, Child } from "../core/dom.js" */

/**
 * @param {string} label
 * @param {Attributes} attributes
 */
export function input(label, attributes) {
  return html("label", {}, label, html("input", attributes));
}

/**
 * @param {string} label
 * @param {string} name
 * @param {(string | {value: string, text: string})[]} choices
 * @param {string | null} [chosen]
 */
export function select(label, name, choices, chosen) {
  const options = choices.map((choice) => {
    const { value, text } = typeof choice === "string" ? { value: choice, text: choice } : choice;
    return html("option", { value, selected: value === chosen }, text);
  });
  return html("label", {}, label, html("select", { name, "aria-label": label }, options));
}

/**
 * A box for several texts, one on each line.
 * @param {string} label
 * @param {Attributes} attributes
 */
export function lines(label, attributes, text = "") {
  return html("label", {}, label, html("textarea", { rows: 2, ...attributes }, text));
}

/**
 * @param {string} name
 * @param {string} value
 * @param {boolean} checked
 * @param {string} label
 */
export function checkbox(name, value, checked, label = value) {
  return html("label", { class: "choice" }, html("input", { type: "checkbox", name, value, checked }), label);
}

/**
 * @param {string} action The text of its button.
 * @param {(entries: Entries) => string} target The address for what was entered.
 * @param {...Child} controls
 */
export function addressForm(action, target, ...controls) {
  const submit = html("button", { id: action.replaceAll(" ", "-") }, action);
  const form = html("form", { class: "bar" }, ...controls, submit);
  form.addEventListener("submit", (event) => {
    event.preventDefault();
    go(target(new Entries(form)));
  });
  return form;
}

/**
 * As a `datetime-local` control writes it.
 * @param {string} moment
 */
export function localTime(moment) {
  const date = new Date(moment);
  const shifted = new Date(date.getTime() - date.getTimezoneOffset() * 60_000);
  return shifted.toJSON()?.slice(0, 19) ?? "";
}

/** What a form held at one moment. */
export class Entries {
  /** @param {HTMLFormElement} form */
  constructor(form) {
    this.data = new FormData(form);
  }

  /** @param {string} name */
  text(name) {
    return String(this.data.get(name) ?? "");
  }

  /** @param {string} name */
  all(name) {
    return this.data.getAll(name).map(String);
  }
}
