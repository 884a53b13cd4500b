// Starts GraphiQL, or says how to get it.

/** @type {Record<string, any>} */
const { React, ReactDOM, GraphiQL } = window;

if (React && ReactDOM && GraphiQL) {
  /** @type {string[]} */
  const queries = JSON.parse(document.getElementById("tabs")?.textContent ?? "[]");
  const editor = React.createElement(GraphiQL, {
    fetcher: GraphiQL.createFetcher({ url: "graphql", enableIncrementalDelivery: false }),
    defaultTabs: queries.map((query) => ({ query })),
  });
  ReactDOM.createRoot(document.getElementById("graphiql")).render(editor);
} else {
  document.getElementById("help")?.removeAttribute("hidden");
}
