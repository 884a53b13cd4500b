// Starts GraphiQL, or says how to get it.

import { html } from "../explorer/core/dom.js";
import { fetchAsCaller, token } from "../explorer/core/session.js";
import { signIn } from "../explorer/core/sign-in.js";

/** @type {Record<string, any>} */
const { React, ReactDOM, GraphiQL } = window;

const KINDS_QUERY = `# This editor has the schema of the saved kinds. Press Ctrl+Space for their fields.
{
  kinds
}
`;

if (React && ReactDOM && GraphiQL) {
  await getAdmitted();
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

/** It borrows the explorer's form, and for as long as that is shown, its style. */
async function getAdmitted() {
  const place = /** @type {HTMLElement} */ (document.getElementById("sign-in"));
  while (!(await isAdmitted())) {
    await new Promise((resolve) => {
      signIn(() => resolve(null), true).then((form) => {
        place.replaceChildren(html("link", { rel: "stylesheet", href: "explorer/style.css" }), form);
        place.querySelector(/** @type {"input"} */ (":is(input, button)"))?.focus();
      });
    });
  }
  place.remove();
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
