// Other people's GraphQL clients with their default settings, and the audit of the specification for HTTP.

import assert from "node:assert/strict";
import { test } from "node:test";
import { ApolloClient, gql, HttpLink, InMemoryCache } from "@apollo/client";
import { GraphQLWsLink } from "@apollo/client/link/subscriptions";
import { Client, cacheExchange, fetchExchange, subscriptionExchange } from "@urql/core";
import { auditServer } from "graphql-http";
import { createClient } from "graphql-ws";
import { firstValueFrom } from "rxjs";
import WebSocket from "ws";
import { startServer } from "./server.js";

const Page = gql`query Page($after: String) {
  cis(first: 4, after: $after) { nodes { id } pageInfo { hasNextPage endCursor } }
}`;
const Follow = gql`subscription { ...Feed } fragment Feed on Subscription { changesets(after: "2") { id } }`;

async function countByPages(query) {
  const ids = new Set();
  for (let page; page?.pageInfo.hasNextPage ?? true; ) {
    page = (await query({ after: page?.pageInfo.endCursor })).data.cis;
    for (const ci of page.nodes) ids.add(ci.id);
  }
  return ids.size;
}

function openSocket(context, url, options = {}) {
  const socket = createClient({ url: url.replace("http", "ws"), webSocketImpl: WebSocket, ...options });
  context.after(() => socket.terminate());
  return socket;
}

// 9ABE wants a body of the type text/plain refused. Programs that call `fetch` without headers send it so.
const isExcused = (result) => result.name.startsWith("MAY") || result.id === "9ABE";

for (const path of ["/graphql", "/graphql/kinds"]) {
  test(`${path} does what the specification says it must or should`, async (context) => {
    const results = await auditServer({ url: `${await startServer(context)}${path}` });
    const failed = results.filter((result) => result.status !== "ok" && !isExcused(result));
    assert.deepEqual(
      failed.map((result) => `${result.name}: ${result.reason}`),
      [],
    );
    context.diagnostic(`${results.filter((result) => result.status === "ok").length} of ${results.length} pass`);
  });
}

test("Apollo Client queries, pages and subscribes", async (context) => {
  const uri = `${await startServer(context)}/graphql`;
  const client = new ApolloClient({ link: new HttpLink({ uri }), cache: new InMemoryCache() });
  assert.equal(await countByPages((variables) => client.query({ query: Page, variables })), 19);
  const live = new ApolloClient({ link: new GraphQLWsLink(openSocket(context, uri)), cache: new InMemoryCache() });
  assert.equal((await firstValueFrom(live.subscribe({ query: Follow }))).data.changesets.id, "3");
});

test("Apollo's cache keeps views apart only with the type policy from the docs", async (context) => {
  const uri = `${await startServer(context)}/graphql`;
  const query = gql`query Os($layers: [ID!]) {
    cis(layers: $layers, where: { attribute: { name: "__name", equals: "db-1" } }) {
      nodes { id attribute(name: "os") { layer { id } } }
    }
  }`;
  async function layerInTheFirstAnswer(cache) {
    const client = new ApolloClient({ link: new HttpLink({ uri }), cache });
    await client.query({ query });
    await client.query({ query, variables: { layers: ["demo_hypervisor"] } });
    return client.readQuery({ query }).cis.nodes[0].attribute?.layer.id;
  }
  assert.notEqual(await layerInTheFirstAnswer(new InMemoryCache()), "demo_manual");
  const cache = new InMemoryCache({ typePolicies: { CI: { keyFields: false } } });
  assert.equal(await layerInTheFirstAnswer(cache), "demo_manual");
});

test("urql queries by GET, pages and subscribes", async (context) => {
  const url = `${await startServer(context)}/graphql`;
  const socket = openSocket(context, url);
  const forwardSubscription = (request) => ({
    subscribe: (sink) => ({ unsubscribe: socket.subscribe(request, sink) }),
  });
  const exchanges = [cacheExchange, fetchExchange, subscriptionExchange({ forwardSubscription })];
  const client = new Client({ url, exchanges });
  assert.equal(await countByPages((variables) => client.query(Page, variables)), 19);
  const event = await new Promise((resolve) => client.subscription(Follow, {}).subscribe(resolve));
  assert.equal(event.data.changesets.id, "3");
});

test("a refused token closes the socket as forbidden", async (context) => {
  const url = `${await startServer(context, ["--admin-token", "secret"])}/graphql`;
  const socket = openSocket(context, url, { connectionParams: { Authorization: "Bearer wrong" }, retryAttempts: 0 });
  await assert.rejects(socket.iterate({ query: "{ __typename }" }).next(), (event) => event.code === 4403);
});
