// A demo server with a browser in front of it, and ways to put more data in.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { openTab } from "./browser.js";
import { startProxy } from "./proxy.js";
import { startServer } from "./server.js";

export const MARKUP = "<img src=x onerror=alert(1)>";
export const ADMIN_TOKEN = "secret";

export async function startScene(context, { browser, database }, { flags = [] } = {}) {
  const scratch = database === "PostgreSQL" ? createDatabase() : null;
  const server = await startServer(context, scratch ? [...flags, "--database", scratch.url] : flags);
  if (scratch) context.after(scratch.drop);
  const proxy = await startProxy(context, server);
  const tab = await openTab(context, browser);

  const graphql = async (query, variables = {}) => {
    const options = { method: "POST", headers: { Authorization: `Bearer ${ADMIN_TOKEN}` } };
    const reply = await (
      await fetch(`${server}/graphql`, { ...options, body: JSON.stringify({ query, variables }) })
    ).json();
    assert.equal(reply.errors, undefined);
    return reply.data;
  };
  /** Each relation is `[from, predicate, to]`. */
  const ingest = (writeLayer, cis, relations = [], options = {}) => {
    const edges = relations.map(([from, predicate, to]) => ({ from, predicate, to }));
    const input = { writeLayer, createLayer: true, cis, relations: edges, ...options };
    return graphql("mutation($input: IngestInput!) { ingest(input: $input) { issueCount } }", { input });
  };
  const idOf = async (name) => {
    const query = `query($name: String) { cis(where: {attribute: {name: "__name", equals: $name}}) { nodes { id } } }`;
    return (await graphql(query, { name })).cis.nodes[0].id;
  };
  const edit = (input) =>
    graphql("mutation($input: EditInput!) { edit(input: $input) { id } }", {
      input: { layer: "demo_manual", ...input },
    });
  const open = (address) => tab.open(`${proxy.url}/#/${address}`);
  return { tab, proxy, server, graphql, ingest, edit, idOf, open };
}

/** Asks for the dry run, checks that it stores nothing, and then stores. */
export async function mend({ tab, graphql }, action, expected) {
  const count = async () => (await graphql("{ changesets { totalCount } }")).changesets.totalCount;
  const before = await count();
  if (await tab.page.getByRole("button", { name: "Show what would change" }).count())
    await tab.press("Show what would change");
  assert.match(await tab.text("section"), expected);
  assert.equal(await count(), before);
  await tab.press(action);
  assert.match(await tab.text("section"), /^Stored/);
  assert.ok((await count()) > before);
}

/** A candidate that is found by its `key`. Each value is a text, or a `ValueInput`. */
export function ci(key, name, values = {}) {
  const attributes = Object.entries({ key, ...(name && { __name: name }), ...values }).map(([name, value]) => {
    return { name, value: typeof value === "string" ? { values: [value] } : value };
  });
  return { tempID: key, idMethod: { byAttribute: { names: ["key"] } }, attributes };
}

export const numbers = (count) => Array.from({ length: count }, (_, position) => String(position).padStart(3, "0"));

function createDatabase() {
  const admin = process.env.STRATIGRAPH_TEST_POSTGRES;
  const name = `explorer_${Math.random().toString(36).slice(2)}`;
  const run = (sql) => execFileSync("psql", [admin, "--quiet", "--command", sql]);
  run(`CREATE DATABASE ${name}`);
  return { url: new URL(name, admin).href, drop: () => run(`DROP DATABASE ${name} WITH (FORCE)`) };
}
