// Starts GraphiQL, or says how to get it.

/** @type {Record<string, any>} */
const { React, ReactDOM, GraphiQL } = window;

if (React && ReactDOM && GraphiQL) {
  /** @type {string[]} */
  const queries = JSON.parse(document.getElementById("tabs")?.textContent ?? "[]");
  const needsToken = (await fetch("graphql", { method: "POST", body: '{"query": "{__typename}"}' })).status === 401;
  const login = { Authorization: `Bearer ${sessionStorage.getItem("token") ?? "TOKEN"}` };
  const headers = needsToken ? JSON.stringify(login, null, 2) : undefined;
  const subscriptionUrl = new URL("graphql", location.href).href.replace(/^http/, "ws");
  const editor = React.createElement(GraphiQL, {
    fetcher: GraphiQL.createFetcher({ url: "graphql", subscriptionUrl, enableIncrementalDelivery: false }),
    defaultTabs: queries.map((query) => ({ query, headers })),
    defaultHeaders: headers,
    defaultEditorToolsVisibility: needsToken && "headers",
  });
  ReactDOM.createRoot(document.getElementById("graphiql")).render(editor);
} else {
  document.getElementById("help")?.removeAttribute("hidden");
}
