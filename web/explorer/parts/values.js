// Shows each value as what it is.

import { html } from "../core/dom.js";
import { shorten } from "./text.js";

/** @import { ValueFragment as Value } from "../../test/generated/explorer.js" */

export const VALUE = /* GraphQL */ `fragment Value on Value { type isArray values }`;

const LONG_TEXT = 300;
const MANY_LINES = 12;
const MANY_ITEMS = 12;

/** @param {Value} value */
export function value({ type, isArray, values }) {
  if (type === "MASK") return absent("masked");
  if (!isArray) return item(type, values[0] ?? "");
  if (values.length === 0) return absent("empty list");
  const items = values.map((text) => html("li", {}, item(type, text)));
  const list = html("ul", { class: "items" }, items);
  return values.length > MANY_ITEMS ? html("details", {}, html("summary", {}, values.length, " items"), list) : list;
}

/**
 * A value that is shown beside another. It names its type if that differs, as their texts may be equal.
 * @param {Value} own
 * @param {Value | null | undefined} other
 */
export function comparedValue(own, other) {
  const differs = other && typeName(own) !== typeName(other) && own.type !== "MASK" && other.type !== "MASK";
  return [value(own), differs && html("span", { class: "muted" }, ` (${typeName(own)})`)];
}

/** @param {Value} value */
export function typeName({ type, isArray }) {
  return type.toLowerCase().replaceAll("_", " ") + (isArray ? " list" : "");
}

/** @param {string} why */
function absent(why) {
  return html("em", { class: "muted" }, why);
}

/**
 * @param {string} type
 * @param {string} stored
 */
export function item(type, stored) {
  if (type === "IMAGE") {
    // A browser goes by the bytes, so one media type serves all that are stored as bare base64.
    const src = stored.startsWith("data:image/") ? stored : `data:image/png;base64,${stored}`;
    return html("img", { src, alt: "A stored image" });
  }
  if (stored === "") return absent("empty text");
  const text = shownText(type, stored);
  const whole = html("span", { class: `value ${type}` }, text);
  return isLong(text) ? html("details", {}, html("summary", {}, shorten(stored, 60)), whole) : whole;
}

/**
 * @param {string} type
 * @param {string} stored
 */
export function shownText(type, stored) {
  return type === "JSON" ? indentJson(stored) : stored;
}

/** @param {string} text */
export function isLong(text) {
  return text.length > LONG_TEXT || text.split("\n").length > MANY_LINES;
}

/**
 * It works on the text, because parsing would round large numbers.
 * @param {string} compact
 */
function indentJson(compact) {
  let depth = 0;
  const newLine = () => `\n${"  ".repeat(depth)}`;
  return compact.replace(/"(?:[^"\\]|\\.)*"|\{\}|\[\]|[{}[\],:]/g, (token) => {
    if (token === "{" || token === "[") {
      depth += 1;
      return token + newLine();
    }
    if (token === "}" || token === "]") {
      depth -= 1;
      return newLine() + token;
    }
    if (token === ",") return token + newLine();
    return token === ":" ? ": " : token;
  });
}
