// The one way to wait for the server: a sign while it loads, and a message with a way on if it fails.

import { go } from "./address.js";
import { Failure, token } from "./api.js";
import { button, html, replace } from "./dom.js";

/** @import { Child } from "./dom.js" */

/** @type {Set<Promise<void>>} */
const pending = new Set();

/**
 * Gives an element at once, and fills it with what `load` makes.
 * @param {() => Promise<Child[]>} load
 */
export function loading(load) {
  const region = html("div", { tabindex: -1 });
  const attempt = () => {
    replace(region, html("p", { class: "loading", role: "status" }, "Loading…"));
    const done = load().then(
      (content) => replace(region, ...content),
      (error) => {
        replace(region, ...(error.code === "UNAUTHENTICATED" ? signIn() : [failure(error), retry]));
        region.querySelector("input")?.focus();
      },
    );
    pending.add(done);
    done.finally(() => pending.delete(done));
  };
  const retry = button("Try again", () => {
    attempt();
    region.focus();
  });
  attempt();
  return region;
}

/** Waits for all regions, and for those that they have started. */
export async function allLoaded() {
  while (pending.size) await Promise.all(pending);
}

/** @param {Error} error */
export function failure(error) {
  if (!(error instanceof Failure)) reportError(error);
  return html("p", { class: "alert", role: "alert" }, error.message);
}

function signIn() {
  const refused = "The server did not accept this token. It is wrong, has expired or was revoked.";
  const secret = html("input", { type: "password", required: true, autocomplete: "off" });
  const form = html("form", { class: "bar" }, html("label", {}, "Token", secret), html("button", {}, "Sign in"));
  form.addEventListener("submit", (event) => {
    event.preventDefault();
    token.set(secret.value);
    go(location.hash || "#/");
  });
  return [
    html("h1", {}, "This server asks for a token"),
    token.get() && html("p", { class: "alert", role: "alert" }, refused),
    form,
  ];
}
