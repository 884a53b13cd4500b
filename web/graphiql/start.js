// Starts GraphiQL, or says how to get it.

/** @type {Record<string, any>} */
const { React, ReactDOM, GraphiQL } = window;

const KINDS_QUERY = `# This editor has the schema of the saved kinds. Press Ctrl+Space for their fields.
{
  kinds
}
`;

if (React && ReactDOM && GraphiQL) {
  const isTyped = new URLSearchParams(location.search).has("kinds");
  /** @type {string[]} */
  const queries = isTyped ? [KINDS_QUERY] : JSON.parse(document.getElementById("tabs")?.textContent ?? "[]");
  const needsToken = (await fetch("graphql", { method: "POST", body: '{"query": "{__typename}"}' })).status === 401;
  const login = { Authorization: `Bearer ${sessionStorage.getItem("token") ?? "TOKEN"}` };
  const headers = needsToken ? JSON.stringify(login, null, 2) : undefined;
  const subscriptionUrl = new URL("graphql", location.href).href.replace(/^http/, "ws");
  const editor = React.createElement(GraphiQL, {
    fetcher: GraphiQL.createFetcher({
      url: isTyped ? "graphql/kinds" : "graphql",
      subscriptionUrl,
      enableIncrementalDelivery: false,
    }),
    defaultTabs: queries.map((query) => ({ query, headers })),
    // The two editors must not share their tabs.
    storage: isTyped ? sessionStorage : localStorage,
    defaultHeaders: headers,
    defaultEditorToolsVisibility: needsToken && "headers",
  });
  ReactDOM.createRoot(document.getElementById("graphiql")).render(editor);
} else {
  document.getElementById("help")?.removeAttribute("hidden");
}
