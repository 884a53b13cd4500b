// Starts the program that STRATIGRAPH_BIN names, on a database of its own.

import { spawn } from "node:child_process";
import { once } from "node:events";
import { createServer } from "node:net";
import { createInterface } from "node:readline";
import { fileURLToPath } from "node:url";

export const root = fileURLToPath(new URL("../..", import.meta.url));
export const program = process.env.STRATIGRAPH_BIN ?? `${root}/target/debug/stratigraph`;

/**
 * @param {import("node:test").TestContext} test
 * @param {string[]} flags
 */
export async function startServer(test, flags = []) {
  // The demo's integration must know the port before the server starts.
  const probe = createServer().listen(0, "127.0.0.1");
  await once(probe, "listening");
  const address = `127.0.0.1:${/** @type {import("node:net").AddressInfo} */ (probe.address()).port}`;
  await once(probe.close(), "close");

  const url = `http://${address}`;
  const env = { ...process.env, ACME_BASE_URL: `${url}/demo/acme` };
  const server = spawn(program, ["serve", "--demo", "--log", "error", "--listen", address, ...flags], {
    cwd: root,
    env,
  });
  test.after(() => server.kill());
  await once(createInterface(server.stdout), "line");
  return url;
}
