// A client whose types GraphQL Code Generator makes from schema.graphql.

import assert from "node:assert/strict";
import { test } from "node:test";
import type { TypedDocumentNode } from "@graphql-typed-document-node/core";
import { print } from "graphql";
import { createClient } from "graphql-ws";
import WebSocket from "ws";
import { graphql } from "./generated/gql.js";
import { type IngestInput, ValueType } from "./generated/graphql.js";
import { startServer } from "./server.js";

const Ingest = graphql(`mutation Ingest($input: IngestInput!) { ingest(input: $input) { changeset { id } } }`);
const Find = graphql(
  `query Find($where: CIFilter) { cis(where: $where) { nodes { attribute(name: "cores") { value { json } } } } }`,
);
const Follow = graphql(`subscription Follow($after: ID) { changesets(after: $after) { id counts { cisCreated } } }`);

test("a typed client ingests, queries and subscribes", async (context) => {
  const url = `${await startServer(context)}/graphql`;
  async function request<Result, Variables>(document: TypedDocumentNode<Result, Variables>, variables: Variables) {
    const response = await fetch(url, { method: "POST", body: JSON.stringify({ query: print(document), variables }) });
    return ((await response.json()) as { data: Result }).data;
  }
  const socket = createClient({ url: url.replace("http", "ws"), webSocketImpl: WebSocket });
  const events = socket.iterate({ query: print(Follow), variables: { after: "13" } });

  const attributes = [{ name: "cores", value: { type: ValueType.Integer, values: ["512"] } }];
  const cis = [{ tempID: "a", idMethod: { byAttribute: { names: ["cores"] } }, attributes }];
  const input: IngestInput = { writeLayer: "typed", createLayer: true, cis };
  const { ingest } = await request(Ingest, { input });
  const found = await request(Find, { where: { attribute: { name: "cores", gt: "500" } } });

  assert.deepEqual(
    found.cis.nodes.map((ci) => ci.attribute?.value.json),
    [512],
  );
  assert.deepEqual((await events.next()).value.data.changesets, {
    id: ingest.changeset?.id,
    counts: { cisCreated: 1 },
  });
  await socket.dispose();
});
