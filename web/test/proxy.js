// A proxy in front of a test's server, which can fail as networks and proxies do.

import { once } from "node:events";
import { readFile } from "node:fs/promises";
import { createServer, request as forward } from "node:http";
import { root } from "./server.js";

/**
 * Set `fault` to a function, and it gets each call of the API in place of the server.
 * With EXPLORER_FROM_DISK set, the explorer's files come from the source folder, which spares a build.
 */
export async function startProxy(context, target) {
  const proxy = { url: "", fault: null, apiBytes: 0 };
  const server = createServer(async (request, response) => {
    const isApi = request.url === "/graphql";
    const passOn = () => {
      const onward = forward(target + request.url, { method: request.method, headers: request.headers }, (reply) => {
        if (isApi) proxy.apiBytes += Number(reply.headers["content-length"]);
        reply.pipe(response.writeHead(reply.statusCode, reply.headers));
      });
      request.pipe(onward).on("error", () => response.destroy());
    };
    if (process.env.EXPLORER_FROM_DISK && /^\/explorer\/[\w/-]+\.(js|css)$/.test(request.url)) {
      response.writeHead(200, { "Content-Type": request.url.endsWith("css") ? "text/css" : "text/javascript" });
      response.end(await readFile(`${root}/web${request.url}`));
    } else if (isApi && proxy.fault) {
      proxy.fault(response, passOn);
    } else {
      passOn();
    }
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  context.after(() => server.close().closeAllConnections());
  proxy.url = `http://127.0.0.1:${server.address().port}`;
  return proxy;
}
