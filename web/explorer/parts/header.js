// What stands above every page: the links, the search, the caller and the view.

import { address, changedAddress, currentAddress, go, view } from "../core/address.js";
import { token } from "../core/api.js";
import { button, html, note, replace } from "../core/dom.js";
import { addressForm, checkbox, input } from "./forms.js";
import { time } from "./links.js";

/** @import { Server } from "../core/server.js" */

const PAGES = [
  { page: "", title: "Sources" },
  { page: "table", title: "CIs" },
  { page: "health", title: "Health" },
  { page: "changesets", title: "Changesets" },
  { page: "issues", title: "Issues" },
  { page: "attention", title: "Needs a hand" },
  { page: "integrations", title: "Integrations" },
];

const links = html("nav", { "aria-label": "Pages" });
const searchBox = html("input", { type: "search", "aria-label": "Search CIs", placeholder: "Search any value ( / )" });
const search = html("form", { role: "search" }, searchBox);
const account = html("div", { class: "account" });
const viewBar = html("details", { class: "view" });
document.querySelector("header")?.append(html("div", { class: "top" }, links, search, account), viewBar);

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
  const pageLinks = PAGES.map(({ page, title }) =>
    html("a", { href: address(page), "aria-current": page === current.page && "page" }, title),
  );
  replace(links, html("strong", {}, "Stratigraph"), pageLinks, html("a", { href: "graphiql" }, "GraphiQL"));
  searchBox.value = current.page === "search" ? (current.parameters.get("text") ?? "") : "";
  replace(account, token.get() && button("Sign out", signOut));

  const { layers, asOf } = view();
  const moment = asOf && (asOf.time ? ["as of ", time(asOf.time)] : `just after changeset ${asOf.changeset}`);
  const summary = html("summary", {}, "View: ", layers?.join(", ") ?? "all layers", " · ", moment ?? "now");
  viewBar.classList.toggle("narrowed", Boolean(layers || asOf));
  viewBar.open = false;
  replace(viewBar, summary);
}

/** @param {Server} server */
export function showServer({ caller, layers }) {
  replace(account, token.get() && [html("span", { class: "muted" }, caller.name), button("Sign out", signOut)]);
  replace(viewBar, viewBar.querySelector("summary"), viewForm(layers.map((layer) => layer.id)));
}

function signOut() {
  token.forget();
  go("#/");
}

/** @param {string[]} layers */
function viewForm(layers) {
  const current = view();
  const shownTime = current.asOf?.time ? localTime(current.asOf.time) : "";
  const boxes = layers.map((id) => checkbox("layer", id, current.layers?.includes(id) ?? false));
  const form = addressForm(
    "Change the view",
    (entries) => {
      const given = entries.text("time");
      // The control has only seconds, so a time that was not touched keeps its exact value.
      const isUntouched = given && Date.parse(given) === Date.parse(shownTime);
      const chosenTime = isUntouched ? current.asOf?.time : given && new Date(given).toISOString();
      const changeset = entries.text("changeset");
      const isNewChangeset = changeset && changeset !== current.asOf?.changeset;
      return changedAddress({
        layer: entries.all("layer"),
        asOf: isNewChangeset ? changeset : chosenTime || changeset,
      });
    },
    html("fieldset", {}, html("legend", {}, "Layers (none means all)"), boxes),
    input("At this time", { name: "time", type: "datetime-local", step: 1, value: shownTime }),
    input("Or after changeset", { name: "changeset", type: "number", min: 1, value: current.asOf?.changeset }),
  );
  form.append(html("a", { href: changedAddress({ layer: null, asOf: null }) }, "All layers, now"));
  return form;
}

/**
 * As a `datetime-local` control writes it.
 * @param {string} moment
 */
function localTime(moment) {
  const date = new Date(moment);
  const shifted = new Date(date.getTime() - date.getTimezoneOffset() * 60_000);
  return shifted.toJSON()?.slice(0, 19) ?? "";
}

/** For a list that has no past of its own. */
export function presentNote() {
  return view().asOf && note("This list goes up to the present, whatever time the view has.");
}
