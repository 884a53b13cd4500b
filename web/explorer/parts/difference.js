// Shows how two values differ. Of long ones, it shows only the part that does.

import { counted, html } from "../core/dom.js";
import { excerpt, sharedStart } from "./text.js";
import { comparedValue, isLong, item, shownText } from "./values.js";

/** @import { Single } from "../core/dom.js" */
/** @import { ValueFragment as Value } from "../../test/generated/explorer.js" */

const EXCERPT_LENGTH = 80;
/** More items or lines than this are folded away, on each side. */
const MANY = 20;

/**
 * @param {Value | null | undefined} before
 * @param {Value | null | undefined} after
 * @returns {Single[]}
 */
export function valueDifference(before, after) {
  const marked = before && after && markedDifference(before, after);
  if (marked) return [marked];
  return [
    before && html("del", {}, comparedValue(before, after)),
    before && after && " → ",
    ...(after ? comparedValue(after, before) : []),
  ];
}

/**
 * Nothing if the two are better shown whole.
 * @param {Value} before
 * @param {Value} after
 */
export function markedDifference(before, after) {
  if (before.type !== after.type || before.isArray !== after.isArray) return null;
  if (before.isArray) {
    return listDifference(before.values, after.values, "item", (text) => item(before.type, text));
  }
  const [old, fresh] = [before, after].map(({ type, values }) => shownText(type, values[0] ?? ""));
  if (before.type === "IMAGE" || !(isLong(old) || isLong(fresh))) return null;
  const asText = (/** @type {string} */ text) => html("span", { class: "value" }, text);
  if (old.includes("\n") || fresh.includes("\n")) {
    return listDifference(old.split("\n"), fresh.split("\n"), "line", asText);
  }
  const around = (/** @type {string} */ text) => asText(excerpt(text, sharedStart(old, fresh), EXCERPT_LENGTH));
  return html("span", {}, html("del", {}, around(old)), " → ", html("ins", {}, around(fresh)));
}

/**
 * @param {string[]} before
 * @param {string[]} after
 * @param {string} unit
 * @param {(text: string) => Element} show
 */
function listDifference(before, after, unit, show) {
  const gone = lacking(after, before);
  const come = lacking(before, after);
  const same = after.length - come.length;
  /**
   * @param {string[]} texts
   * @param {"del" | "ins"} tag
   * @param {string} sign
   */
  const marked = (texts, tag, sign) => {
    const entries = texts.map((text) => html("div", {}, html(tag, {}, sign, show(text))));
    const rest = entries.splice(MANY);
    return [...entries, rest.length > 0 && html("details", {}, html("summary", {}, rest.length, " more"), rest)];
  };
  const remark =
    gone.length + come.length === 0
      ? `the same ${counted(same, unit)} in another order`
      : `and ${counted(same, unit)} in both`;
  return html(
    "div",
    { class: "difference" },
    marked(gone, "del", "− "),
    marked(come, "ins", "+ "),
    same > 0 && html("div", { class: "muted" }, remark),
  );
}

/**
 * Those of `all` that `some` lacks. A text that is repeated counts each time.
 * @param {string[]} some
 * @param {string[]} all
 */
function lacking(some, all) {
  /** @type {Map<string, number>} */
  const left = new Map();
  for (const text of some) left.set(text, (left.get(text) ?? 0) + 1);
  return all.filter((text) => {
    const count = left.get(text) ?? 0;
    left.set(text, count - 1);
    return count <= 0;
  });
}
