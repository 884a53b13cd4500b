// Tokens from the npm package oidc-provider, which is reached under another address than its public name.

import assert from "node:assert/strict";
import { once } from "node:events";
import { test } from "node:test";
import Provider from "oidc-provider";
import { startServer } from "./server.js";

const ISSUER = "https://login.example.com";
const AUDIENCE = "https://cmdb.example.com";
const CLAIM = "https://example.com/groups";
const GROUPS = { ops: ["cn=ops,dc=example"], viewer: ["viewers"], impostor: ["stratigraph:admin"] };

async function startProvider(context) {
  const client = {
    client_secret: "secret",
    grant_types: ["client_credentials"],
    redirect_uris: [],
    response_types: [],
  };
  const provider = new Provider(ISSUER, {
    clients: Object.keys(GROUPS).map((name) => ({ ...client, client_id: name })),
    features: {
      clientCredentials: { enabled: true },
      resourceIndicators: {
        defaultResource: () => AUDIENCE,
        getResourceServerInfo: () => ({ scope: "", audience: AUDIENCE, accessTokenFormat: "jwt" }),
      },
    },
    extraTokenClaims: (_, token) => ({ [CLAIM]: GROUPS[token.clientId] }),
  });
  const listener = provider.listen(0, "127.0.0.1");
  await once(listener, "listening");
  context.after(() => listener.close());
  return `http://127.0.0.1:${listener.address().port}`;
}

test("only the groups that the operator maps give rights", async (context) => {
  const provider = await startProvider(context);
  const url = await startServer(context, [
    `--oidc-issuer=${ISSUER}`,
    `--oidc-inner-url=${provider}`,
    `--oidc-audience=${AUDIENCE}`,
    `--oidc-roles-claim=${CLAIM}`,
    "--oidc-role=cn=ops,dc=example=admin",
    "--oidc-role=viewers=read:demo_monitoring",
  ]);
  async function countLayers(client) {
    const login = { Authorization: `Basic ${btoa(`${client}:secret`)}` };
    const body = new URLSearchParams({ grant_type: "client_credentials" });
    const token = await (await fetch(`${provider}/token`, { method: "POST", headers: login, body })).json();
    const headers = { Authorization: `Bearer ${token.access_token}` };
    return (await (await fetch(`${url}/graphql?query={layers{id}}`, { headers })).json()).data.layers.length;
  }
  assert.deepEqual(await Promise.all(Object.keys(GROUPS).map(countLayers)), [7, 1, 0]);
});
