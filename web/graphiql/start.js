// Starts GraphiQL, or says how to get it.

import { fetchAsCaller, offersSignIn, token } from "../explorer/core/session.js";

/** @type {Record<string, any>} */
const { React, ReactDOM, GraphiQL } = window;

const KINDS_QUERY = `# This editor has the schema of the saved kinds. Press Ctrl+Space for their fields.
{
  kinds
}
`;

if (React && ReactDOM && GraphiQL) {
  await signIn();
  startEditor();
} else {
  document.getElementById("help")?.removeAttribute("hidden");
}

/** The token is the explorer's. It stays out of the editor, which would save it along with its tabs. */
function authorization() {
  return Object.fromEntries(token.get() ? [["Authorization", `Bearer ${token.get()}`]] : []);
}

async function isAdmitted() {
  return (await fetchAsCaller("graphql", { method: "POST", body: '{"query": "{__typename}"}' })).status !== 401;
}

async function signIn() {
  const form = /** @type {HTMLFormElement} */ (document.getElementById("sign-in"));
  const secret = /** @type {HTMLInputElement} */ (form.querySelector("input"));
  form.addEventListener("submit", (event) => event.preventDefault());
  while (!(await isAdmitted())) {
    form.hidden = false;
    document.getElementById("at-issuer")?.toggleAttribute("hidden", !(await offersSignIn()));
    form.querySelector("[role=alert]")?.toggleAttribute("hidden", !token.isPasted());
    secret.focus();
    await new Promise((resolve) => form.addEventListener("submit", resolve, { once: true }));
    token.set(secret.value);
  }
  form.remove();
}

function startEditor() {
  forgetSavedTokens();
  const isTyped = new URLSearchParams(location.search).has("kinds");
  /** @type {string[]} */
  const queries = isTyped ? [KINDS_QUERY] : JSON.parse(document.getElementById("tabs")?.textContent ?? "[]");
  const editor = React.createElement(GraphiQL, {
    fetcher: GraphiQL.createFetcher({
      url: isTyped ? "graphql/kinds" : "graphql",
      fetch: fetchAsCaller,
      subscriptionUrl: new URL("graphql", location.href).href.replace(/^http/, "ws"),
      wsConnectionParams: authorization,
      enableIncrementalDelivery: false,
    }),
    defaultTabs: queries.map((query) => ({ query })),
    // The two editors must not share their tabs.
    storage: isTyped ? sessionStorage : localStorage,
    isHeadersEditorEnabled: false,
  });
  ReactDOM.createRoot(document.getElementById("graphiql")).render(editor);
}

/** Tabs that a browser saved with their headers may hold a token. */
function forgetSavedTokens() {
  for (const [key, saved] of Object.entries(localStorage)) {
    if (key.startsWith("graphiql:")) localStorage.setItem(key, saved.replace(/Bearer [\w.~+/=-]+/g, ""));
  }
}
