// Apollo Client with its default cache, and types that are generated from the schema of the demo's kinds.

import assert from "node:assert/strict";
import { test } from "node:test";
import { ApolloClient, HttpLink, InMemoryCache } from "@apollo/client";
import { graphql } from "./generated/kinds/gql.js";
import { startServer } from "./server.js";

const Find = graphql(`query Find($asOf: AsOf) {
  hosts(where: { name: { eq: "db-1" } }, asOf: $asOf) { nodes { id ciID cores hypervisor { id name } } }
}`);
const Correct = graphql(`mutation Correct($id: ID!, $cores: Int!) {
  updateHost(id: $id, layer: "demo_manual", set: { cores: $cores }) { id cores }
}`);

test("Apollo's cache keeps the present and the past apart", async (context) => {
  const link = new HttpLink({ uri: `${await startServer(context)}/graphql/kinds` });
  const client = new ApolloClient({ link, cache: new InMemoryCache() });
  const inThePast = { query: Find, variables: { asOf: { changeset: "3" } } };

  const host = (await client.query({ query: Find })).data?.hosts.nodes[0];
  assert.ok(host?.cores && host.hypervisor?.name);
  const cores: number = host.cores;
  await client.mutate({ mutation: Correct, variables: { id: host.id, cores: cores + 1 } });
  await client.query(inThePast);

  const now = client.readQuery({ query: Find })?.hosts.nodes[0];
  const then = client.readQuery(inThePast)?.hosts.nodes[0];
  assert.deepEqual([now?.cores, then?.cores], [cores + 1, cores]);
  assert.equal(now?.ciID, then?.ciID);
});
