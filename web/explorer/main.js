// Shows the page that the address names.

import { Refusal, setToken } from "./api.js";
import { attention } from "./attention.js";
import { ci } from "./ci.js";
import { html } from "./dom.js";
import * as lists from "./lists.js";
import { address } from "./parts.js";

/** @type {Map<string, (options: Record<string, string>) => Promise<Node[]>>} */
const pages = new Map(Object.entries({ ...lists, attention, ci }));
const main = /** @type {HTMLElement} */ (document.querySelector("main"));
const searchBox = /** @type {HTMLInputElement} */ (document.querySelector("#search input"));

async function show() {
  const { hash } = location;
  const [name = "", parameters] = hash.slice(2).split("?");
  const page = pages.get(name) ?? lists.layers;
  const content = await page(Object.fromEntries(new URLSearchParams(parameters))).catch(failure);
  if (hash !== location.hash) return;
  main.replaceChildren(...content);
  document.title = `${main.querySelector("h1")?.textContent} · Stratigraph`;
  scrollTo(0, 0);
  /** @type {HTMLElement} */ (main.querySelector("input[type=password]") ?? main).focus({ preventScroll: true });
}

/** @param {Error} error */
function failure(error) {
  if (!(error instanceof Refusal && error.code === "UNAUTHENTICATED")) {
    return [html("h1", {}, "That did not work"), html("p", { class: "FAILED", role: "alert" }, error.message)];
  }
  const input = /** @type {HTMLInputElement} */ (html("input", { type: "password", "aria-label": "Token" }));
  const form = html("form", {}, input, html("button", {}, "Use this token"));
  form.addEventListener("submit", (event) => {
    event.preventDefault();
    setToken(input.value.replace(/[^!-~]/g, ""));
    show();
  });
  return [html("h1", {}, "This server asks for a valid token"), form];
}

searchBox.form?.addEventListener("submit", (event) => {
  event.preventDefault();
  location.hash = address("search", { text: searchBox.value.trim() });
});
addEventListener("keydown", (event) => {
  if (event.key === "/" && !(event.target instanceof HTMLInputElement)) {
    event.preventDefault();
    searchBox.select();
  }
});
addEventListener("hashchange", show);
show();
