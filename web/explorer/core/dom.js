// Builds elements. Text is only ever appended as text, so no value can become markup.

/** @typedef {Node | string | number | null | undefined | false} Single */
/** @typedef {Single | Single[]} Child */
/** @typedef {Record<string, string | number | boolean | null | undefined>} Attributes */

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Attributes} attributes One that is false or null is left out.
 * @param {...Child} children
 */
export function html(tag, attributes, ...children) {
  return fill(document.createElement(tag), attributes, children);
}

/**
 * @param {string} tag
 * @param {Attributes} attributes
 * @param {...Child} children
 */
export function svg(tag, attributes, ...children) {
  return fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
}

/**
 * @param {Element} element
 * @param {...Child} children
 */
export function replace(element, ...children) {
  element.replaceChildren();
  fill(element, {}, children);
}

/**
 * @template {Element} E
 * @param {E} element
 * @param {Attributes} attributes
 * @param {Child[]} children
 */
function fill(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (value === false || value === null || value === undefined) continue;
    element.setAttribute(name, value === true ? "" : String(value));
  }
  for (const child of children.flat()) {
    if (typeof child === "number") element.append(child.toLocaleString());
    else if (child) element.append(child);
  }
  return element;
}

/** @param {...Child} children */
export function note(...children) {
  return html("p", { class: "muted" }, ...children);
}

/**
 * @param {string} label
 * @param {() => void} act
 */
export function button(label, act) {
  const element = html("button", { type: "button" }, label);
  element.addEventListener("click", act);
  return element;
}

/**
 * A box that scrolls sideways if it must, with the keyboard too.
 * @param {string} label
 * @param {...Child} children
 */
export function card(label, ...children) {
  return html("div", { class: "card", role: "group", "aria-label": label, tabindex: 0 }, ...children);
}

/**
 * The top of a page: its heading, and what can be done with it.
 * @param {Child} title
 * @param {...Child} actions
 */
export function pageTitle(title, ...actions) {
  return html("div", { class: "title" }, html("h1", {}, title), html("div", { class: "bar" }, ...actions));
}

/**
 * A box with a heading.
 * @param {Child} title
 * @param {...Child} children
 */
export function panel(title, ...children) {
  return html("div", { class: "panel" }, html("h2", {}, title), ...children);
}

/**
 * Something that the reader must know, and that is no failure.
 * @param {...Child} children
 */
export function warning(...children) {
  return html("p", { class: "warning" }, ...children);
}

/**
 * @param {number} count
 * @param {string} one
 */
export function counted(count, one, many = `${one}s`) {
  return `${count.toLocaleString()} ${count === 1 ? one : many}`;
}
