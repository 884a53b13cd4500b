// What stands above every page: the links, the search, the caller and the view.

import { address, changedAddress, currentAddress, go, view } from "../core/address.js";
import { button, html, note, replace } from "../core/dom.js";
import { signOut, token } from "../core/session.js";
import { addressForm, checkbox, input, localTime } from "./forms.js";
import { icon } from "./icons.js";
import { action, time } from "./links.js";

/** @import { Server } from "../core/server.js" */

/** @type {{page: string, title: string, sign: import("./icons.js").Icon, below?: string[]}[]} */
const MENU = [
  { page: "", title: "Home", sign: "home" },
  { page: "table", title: "CIs", sign: "table", below: ["ci", "change", "create", "impact", "relations", "search"] },
  { page: "health", title: "Health", sign: "health", below: ["findings", "standing"] },
  { page: "attention", title: "Needs a hand", sign: "attention", below: ["merge", "reconcile"] },
  { page: "sources", title: "Sources", sign: "sources", below: ["runs", "upload"] },
  { page: "changesets", title: "Changesets", sign: "changesets", below: ["changeset", "revert"] },
  { page: "issues", title: "Issues", sign: "issues" },
  { page: "integrations", title: "Integrations", sign: "integrations" },
];

const menu = /** @type {HTMLElement} */ (document.querySelector("nav"));
const searchBox = html("input", { type: "search", "aria-label": "Search CIs", placeholder: "Search any value ( / )" });
const search = html("form", { role: "search" }, searchBox);
const account = html("div", { class: "account" });
const viewBar = html("details", { class: "view" });
const waysBack = html("div", { class: "bar" });
const viewLine = html("div", { class: "view-line" }, viewBar, waysBack);
document.querySelector("header")?.append(html("div", { class: "top" }, search, account), viewLine);

search.addEventListener("submit", (event) => {
  event.preventDefault();
  go(address("search", { text: searchBox.value.trim() }));
});
addEventListener("keydown", (event) => {
  const isTyping = event.target instanceof Element && event.target.matches("input, select, textarea");
  if (event.key === "/" && !isTyping && !event.ctrlKey && !event.metaKey) {
    event.preventDefault();
    searchBox.focus();
    searchBox.select();
  }
});

/** Shows what the address alone tells, so that it is right even while the server does not answer. */
export function showAddress() {
  const current = currentAddress();
  const links = MENU.map(({ page, title, sign, below = [] }) => {
    const isCurrent = page === current.page ? "page" : below.includes(current.page) && "true";
    return html("a", { href: address(page), "aria-current": isCurrent }, icon(sign), title);
  });
  const brand = html("strong", {}, icon("logo"), "Stratigraph");
  replace(menu, brand, links, html("a", { href: "graphiql" }, icon("code"), "GraphiQL"));
  searchBox.value = current.page === "search" ? (current.parameters.get("text") ?? "") : "";
  replace(account, token.get() && button("Sign out", leave));

  const { layers, asOf } = view();
  const moment = asOf && (asOf.time ? ["as of ", time(asOf.time)] : `just after changeset ${asOf.changeset}`);
  const summary = html(
    "summary",
    {},
    "View: ",
    html("span", {}, layers?.join(", ") ?? "all layers"),
    " · ",
    moment ?? "now",
  );
  viewLine.classList.toggle("narrowed", Boolean(layers || asOf));
  viewBar.open = false;
  replace(viewBar, summary);
  replace(
    waysBack,
    layers && action("All layers", changedAddress({ layer: null })),
    asOf && action("Back to now", changedAddress({ asOf: null })),
  );
}

/** @param {Server} server */
export function showServer({ caller, layers }) {
  replace(account, token.get() && [html("span", { class: "muted" }, caller.name), button("Sign out", leave)]);
  // A count of 0 may only mean that its layer is hidden from the caller.
  const shownLayers = viewBar.querySelector("summary span");
  if (shownLayers && !caller.isAdmin && !view().layers) replace(shownLayers, "all layers that you may read");
  replace(viewBar, viewBar.querySelector("summary"), viewForm(layers.map((layer) => layer.id)));
}

async function leave() {
  try {
    const atIssuer = await signOut();
    if (atIssuer) location.assign(atIssuer);
    else go("#/");
  } catch (error) {
    announce(`You are still signed in. ${/** @type {Error} */ (error).message}`);
  }
}

/**
 * Tells of a failure that belongs to no page, or to one that the user has left.
 * @param {string} text
 */
export function announce(text) {
  const banner = html("p", { class: "alert", role: "alert" }, `${text} `);
  banner.append(button("Dismiss", () => banner.remove()));
  document.querySelector("header")?.append(banner);
}

/**
 * The first layer of a view wins, so an order that the address has chosen stays. Otherwise that of priority holds.
 * @param {string[]} ticked In order of priority.
 * @param {string[]} before
 */
function orderedLayers(ticked, before) {
  const kept = before.filter((id) => ticked.includes(id));
  const isByPriority = String(kept) === String(ticked.filter((id) => before.includes(id)));
  return isByPriority ? ticked : [...kept, ...ticked.filter((id) => !before.includes(id))];
}

/** @param {string[]} layers */
function viewForm(layers) {
  const current = view();
  const shownTime = current.asOf?.time ? localTime(current.asOf.time) : "";
  const boxes = layers.map((id) => checkbox("layer", id, current.layers?.includes(id) ?? false));
  return addressForm(
    "Change the view",
    (entries) => {
      const given = entries.text("time");
      // The control has only seconds, so a time that was not touched keeps its exact value.
      const isUntouched = given && Date.parse(given) === Date.parse(shownTime);
      const chosenTime = isUntouched ? current.asOf?.time : given && new Date(given).toISOString();
      const changeset = entries.text("changeset");
      const isNewChangeset = changeset && changeset !== current.asOf?.changeset;
      return changedAddress({
        layer: orderedLayers(entries.all("layer"), current.layers ?? []),
        asOf: isNewChangeset ? changeset : chosenTime || changeset,
      });
    },
    html("fieldset", {}, html("legend", {}, "Layers (none means all)"), boxes),
    input("At this time", { name: "time", type: "datetime-local", step: 1, value: shownTime }),
    input("Or after changeset", { name: "changeset", type: "number", min: 1, value: current.asOf?.changeset }),
  );
}

/** For a list that has no past of its own. */
export function presentNote() {
  return view().asOf && note("This list goes up to the present, whatever time the view has.");
}
