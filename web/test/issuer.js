// An issuer from the npm package oidc-provider, at which people sign in.

import { once } from "node:events";
import { createServer } from "node:http";
import { text } from "node:stream/consumers";
import Provider from "oidc-provider";

export const AUDIENCE = "https://cmdb.example.com";
export const CLIENT_ID = "explorer";

/** The provider's own pages load a font from the internet. */
const page = (form) => `<!doctype html><html lang="en"><title>Issuer</title>${form}</html>`;

/**
 * Each account's name is also its only group. `admit` registers the explorer, once its URL is known.
 * `grants` has the type of each request for tokens that succeeded.
 */
export async function startIssuer(context, { givesRefreshTokens }) {
  const listener = createServer();
  await once(listener.listen(0, "127.0.0.1"), "listening");
  context.after(() => listener.close().closeAllConnections());
  // To a browser this is another site than 127.0.0.1, as a real issuer is.
  const url = `http://localhost:${listener.address().port}`;
  const grants = [];

  const admit = (explorer) => {
    const provider = new Provider(url, configuration(explorer, givesRefreshTokens));
    provider.on("grant.success", ({ oidc }) => grants.push(oidc.params.grant_type));
    const serve = provider.callback();
    listener.on("request", (request, response) =>
      request.url.startsWith("/interaction/") ? interact(provider, request, response) : serve(request, response),
    );
  };
  return { url, grants, admit };
}

function configuration(explorer, givesRefreshTokens) {
  const client = {
    client_id: CLIENT_ID,
    token_endpoint_auth_method: "none",
    grant_types: ["authorization_code", "refresh_token"],
    redirect_uris: [explorer],
    post_logout_redirect_uris: [explorer],
  };
  return {
    clients: [client],
    pkce: { required: () => true },
    ...(givesRefreshTokens && { issueRefreshToken: () => true }),
    findAccount: (_, accountId) => ({ accountId, claims: () => ({ sub: accountId }) }),
    extraTokenClaims: (_, { accountId }) => ({ groups: [accountId], preferred_username: accountId }),
    features: {
      devInteractions: { enabled: false },
      revocation: { enabled: true },
      resourceIndicators: {
        getResourceServerInfo: () => ({ scope: "", audience: AUDIENCE, accessTokenFormat: "jwt" }),
      },
      rpInitiatedLogout: {
        logoutSource: (http, form) => {
          http.body = page(`${form}<button form="op.logoutForm" name="logout" value="yes">Leave the issuer</button>`);
        },
      },
    },
  };
}

async function interact(provider, request, response) {
  const { params } = await provider.interactionDetails(request, response);
  if (request.method === "GET") {
    const form = '<form method="post"><input name="account"><button>Go on</button></form>';
    return response.writeHead(200, { "Content-Type": "text/html" }).end(page(form));
  }
  const accountId = new URLSearchParams(await text(request)).get("account");
  if (!accountId) {
    const refusal = { error: "access_denied", error_description: "nobody gave a name" };
    return provider.interactionFinished(request, response, refusal);
  }
  const grant = new provider.Grant({ accountId, clientId: CLIENT_ID });
  grant.addOIDCScope(params.scope);
  grant.addResourceScope(AUDIENCE, "");
  const result = { login: { accountId }, consent: { grantId: await grant.save() } };
  return provider.interactionFinished(request, response, result);
}
