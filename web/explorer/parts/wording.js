// Puts the server's messages into a form's own words.

import { Failure } from "../core/failure.js";
import { lastNames } from "./links.js";

/**
 * Where the failure names a setting, it then names the label of that control, and where it has a CI's ID, its name.
 * @param {HTMLFormElement} form
 * @param {unknown} error
 */
export async function inWordsOf(form, error) {
  if (!(error instanceof Failure)) return error;
  const names = await lastNames(error.parts.flatMap(({ ciID }) => ciID ?? [])).catch(() => new Map());
  const words = error.parts.map(({ text, setting, ciID }) => {
    if (setting) return pointAt(form, setting) ?? text;
    const name = ciID && names.get(ciID);
    return name ? `“${name}”` : text;
  });
  // A kind's fields are the place "set.ramMB" to the server.
  return new Failure(words.join("").replace(/^set\.(\w+):/, "“$1”:"), error);
}

/**
 * An issue is stored as text, and so names a setting as the command line and the API do.
 * @param {HTMLFormElement} form
 * @param {string} message
 */
export function issueInWordsOf(form, message) {
  const mention = /--[a-z-]+, which is (\w+) in the API/g;
  return message.replace(mention, (asWritten, setting) => pointAt(form, setting) ?? asWritten);
}

/**
 * Gives the label of a control, and unfolds what hides it.
 * @param {HTMLFormElement} form
 * @param {string} name
 */
function pointAt(form, name) {
  const control = form.querySelector(`[name="${CSS.escape(name)}"]`);
  control?.closest("details")?.setAttribute("open", "");
  const caption = [...(control?.closest("label")?.childNodes ?? [])].find((node) => node instanceof Text);
  return caption && `“${caption.textContent}”`;
}
