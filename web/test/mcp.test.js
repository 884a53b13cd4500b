// The official client and the specification's conformance suite, against the tools for assistants.

import assert from "node:assert/strict";
import { execFile } from "node:child_process";
import { tmpdir } from "node:os";
import { test } from "node:test";
import { promisify } from "node:util";
import {
  discoverOAuthProtectedResourceMetadata,
  extractWWWAuthenticateParams,
} from "@modelcontextprotocol/sdk/client/auth.js";
import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StdioClientTransport } from "@modelcontextprotocol/sdk/client/stdio.js";
import { StreamableHTTPClientTransport } from "@modelcontextprotocol/sdk/client/streamableHttp.js";
import { AUDIENCE, startIssuer } from "./issuer.js";
import { program, root, startServer } from "./server.js";

/** The others ask for tools, resources and prompts of the suite's own example server. */
const SCENARIOS = ["server-initialize", "ping", "tools-list", "dns-rebinding-protection"];

const TRANSPORTS = {
  HTTP: (url, token) =>
    new StreamableHTTPClientTransport(new URL(`${url}/mcp`), {
      requestInit: { headers: { Authorization: `Bearer ${token}` } },
    }),
  "standard input": (url, token) =>
    new StdioClientTransport({
      command: program,
      args: ["mcp"],
      env: { STRATIGRAPH_SERVER: url, STRATIGRAPH_TOKEN: token },
    }),
};

for (const [name, transport] of Object.entries(TRANSPORTS)) {
  test(`the official client lists and calls the tools over ${name}`, async (context) => {
    const url = await startServer(context, ["--admin-token", "secret"]);
    const client = new Client({ name: "test", version: "1" });
    await client.connect(transport(url, "secret"));
    context.after(() => client.close());

    const { tools } = await client.listTools();
    assert.equal(tools.map((tool) => tool.name).join(" "), "describe search show query impact changes");
    for (const { annotations, inputSchema } of tools) {
      assert.equal(annotations.readOnlyHint, true);
      const isFlat = ({ type, items }) => ![type].flat().includes("object") && (!items || items.type === "string");
      assert.ok(Object.values(inputSchema.properties).every((it) => it.type && it.description && isFlat(it)));
    }
    const query = { question: "exposed_services", fields: ["name", "owner"] };
    const { content } = await client.callTool({ name: "query", arguments: query });
    assert.match(content[0].text, /Rows: 2\nname \| owner\norders-db \| Grace\nshop \| Ada\n$/);
    assert.equal((await client.callTool({ name: "show", arguments: { ci: "nothing" } })).isError, true);
  });
}

test("a client that has no token finds the issuer", async (context) => {
  const issuer = await startIssuer(context, { givesRefreshTokens: false });
  const url = await startServer(context, [`--oidc-issuer=${issuer.url}`, `--oidc-audience=${AUDIENCE}`]);
  issuer.admit(`${url}/`);
  const refusal = await fetch(`${url}/mcp`, { method: "POST", body: "{}" });
  assert.equal(refusal.status, 401);
  const metadata = await discoverOAuthProtectedResourceMetadata(`${url}/mcp`, extractWWWAuthenticateParams(refusal));
  assert.deepEqual([metadata.resource, metadata.authorization_servers], [`${url}/mcp`, [issuer.url]]);

  const headers = { "X-Forwarded-Proto": "https", "X-Forwarded-Host": new URL(AUDIENCE).host };
  const behindProxy = await (await fetch(`${url}/.well-known/oauth-protected-resource`, { headers })).json();
  assert.equal(behindProxy.resource, AUDIENCE);
});

// The suite needs Node.js 22, which CONDA_TOOLS has.
const node = process.env.CONDA_TOOLS ? `${process.env.CONDA_TOOLS}/bin/node` : process.execPath;
const skip = !process.env.CONDA_TOOLS && Number.parseInt(process.versions.node, 10) < 22;

test("the conformance suite passes", { skip }, async (context) => {
  const url = `${await startServer(context)}/mcp`;
  const suite = `${root}/web/node_modules/@modelcontextprotocol/conformance/dist/index.js`;
  for (const scenario of SCENARIOS) {
    const flags = ["server", "--url", url, "--scenario", scenario];
    const { stdout } = await promisify(execFile)(node, [suite, ...flags], { cwd: tmpdir() });
    assert.match(stdout, /Passed: (\d+)\/\1, 0 failed/, scenario);
  }
});
