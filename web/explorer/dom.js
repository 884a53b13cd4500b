// Builds elements. Text is only ever appended as text, so no value can become markup.

/** @typedef {Node | string | number | null | undefined | false} Child */

/**
 * @param {string} tag
 * @param {Record<string, string | number>} attributes
 * @param {...(Child | Child[])} children
 */
export function html(tag, attributes, ...children) {
  return fill(document.createElement(tag), attributes, children);
}

/**
 * @param {string} tag
 * @param {Record<string, string | number>} attributes
 * @param {...(Child | Child[])} children
 */
export function svg(tag, attributes, ...children) {
  return fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
}

/**
 * @template {Element} E
 * @param {E} element
 * @param {Record<string, string | number>} attributes
 * @param {(Child | Child[])[]} children
 */
function fill(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, String(value));
  for (const child of children.flat()) {
    if (child || child === 0) element.append(typeof child === "number" ? child.toLocaleString() : child);
  }
  return element;
}

/** @param {(Child | Child[])[]} cells */
export function row(cells) {
  return html(
    "tr",
    {},
    cells.map((cell) => html("td", {}, cell)),
  );
}

/**
 * @param {string[]} headings
 * @param {Node[]} rows
 */
export function table(headings, rows) {
  if (rows.length === 0) return html("p", { class: "muted" }, "None.");
  const head = html(
    "tr",
    {},
    headings.map((heading) => html("th", { scope: "col" }, heading)),
  );
  return html("div", { class: "card" }, html("table", {}, html("thead", {}, head), html("tbody", {}, rows)));
}
