// What stands in the place of an answer while the server does not know the caller.

import { button, html, note, replace } from "./dom.js";
import { hasRunOut, offersSignIn, startSignIn, token } from "./session.js";

/**
 * @param {() => void} retry
 * @param {boolean} isPage Otherwise it stands within one, whose form must not be lost.
 */
export async function signIn(retry, isPage) {
  const isOffered = await offersSignIn().catch(() => false);
  const refused = "The server did not accept this token. It is wrong, has expired or was revoked.";
  const warning = html("div", {}, token.isPasted() && html("p", { class: "alert", role: "alert" }, refused));
  const secret = html("input", { type: "password", required: true, autocomplete: "off" });
  const submit = html("button", { class: !isOffered && "primary" }, isOffered ? "Use the token" : "Sign in");
  const form = html("form", { class: "bar" }, html("label", {}, "Token", secret), submit);
  form.addEventListener("submit", (event) => {
    event.preventDefault();
    token.set(secret.value);
    retry();
  });
  const title = (/** @type {string} */ text) => html(isPage ? "h1" : "h2", {}, text);
  if (!isOffered) return html("div", { class: "panel sign-in" }, title("This server asks for a token"), warning, form);

  const leave = () =>
    startSignIn().catch((error) => replace(warning, html("p", { class: "alert", role: "alert" }, error.message)));
  if (isPage && hasRunOut()) leave();
  const atIssuer = button("Sign in", leave);
  atIssuer.classList.add("primary");
  return html(
    "div",
    { class: "panel sign-in" },
    title("Sign in to Stratigraph"),
    note(
      token.get() && !token.isPasted() ? "Your sign-in has run out. " : "",
      "You come back to this page afterwards.",
    ),
    warning,
    html("div", { class: "bar" }, atIssuer),
    html("details", { open: token.isPasted() }, html("summary", {}, "I have a token"), form),
  );
}
