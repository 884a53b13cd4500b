// Signs in to the explorer at a real issuer.

import assert from "node:assert/strict";
import { test } from "node:test";
import { inEachSetting } from "./browser.js";
import { AUDIENCE, CLIENT_ID, startIssuer } from "./issuer.js";
import { ADMIN_TOKEN, mend, startScene } from "./scene.js";

async function startCompany(context, setting, options) {
  const issuer = await startIssuer(context, options);
  const flags = [
    `--admin-token=${ADMIN_TOKEN}`,
    `--oidc-issuer=${issuer.url}`,
    `--oidc-audience=${AUDIENCE}`,
    `--oidc-client-id=${CLIENT_ID}`,
    "--oidc-roles-claim=groups",
    "--oidc-role=shop=read:*",
    "--oidc-role=shop=write:demo_manual",
    "--oidc-role=shop=only:Host:name=web-1",
  ];
  const scene = await startScene(context, setting, { flags });
  const { tab, proxy } = scene;
  issuer.admit(`${proxy.url}/`);

  const pressAndLeave = async (name) => {
    await tab.reach(tab.page.getByRole("button", { name, exact: true }));
    await tab.page.keyboard.press("Enter");
  };
  const signIn = async (account) => {
    await pressAndLeave("Sign in");
    await tab.type("account", account);
    await pressAndLeave("Go on");
    await tab.page.locator("main[aria-busy=false]").waitFor();
  };
  /** The server answers so once a token has run out. */
  const expire = () => {
    proxy.fault = (response) => {
      proxy.fault = null;
      response.writeHead(401).end('{"errors": [{"message": "expired", "extensions": {"code": "UNAUTHENTICATED"}}]}');
    };
  };
  return { ...scene, issuer, pressAndLeave, signIn, expire };
}

inEachSetting("the explorer signs in", (setting) => {
  test("a link leads to its page, the token is renewed within a form, and a sign-out lasts", async (context) => {
    const scene = await startCompany(context, setting, { givesRefreshTokens: true });
    const { tab, open, idOf, graphql, issuer, pressAndLeave, signIn, expire } = scene;
    const web = await idOf("web-1");
    await open(`ci?id=${web}`);
    await tab.audit("sign-in-at-issuer");
    await signIn("shop");
    assert.equal(await tab.text("h1"), "web-1");
    assert.equal(await tab.text(".account"), "shop Sign out");
    assert.equal(new URL(tab.page.url()).search, "");

    await tab.follow("Change");
    await tab.type("field.cores", "3");
    expire();
    await mend(scene, "Store the changes", /web-1 cores: 3/);
    assert.deepEqual(issuer.grants, ["authorization_code", "refresh_token"]);
    const { changesets } = await graphql("{ changesets(first: 1) { nodes { author } } }");
    assert.deepEqual(changesets.nodes, [{ author: "shop" }]);

    // A new tab has no token, and needs no new sign-in.
    await tab.page.evaluate(() => sessionStorage.clear());
    await open(`change?kind=Host&ci=${await idOf("db-1")}`);
    assert.match(await tab.text(), /You may change only the CIs that pass Host:name=web-1/);

    await pressAndLeave("Sign out");
    await pressAndLeave("Leave the issuer");
    await tab.page.getByRole("heading", { name: "Sign in to Stratigraph" }).waitFor();
    await open(`ci?id=${web}`);
    await signIn("stranger");
    await tab.follow("Home");
    assert.match(await tab.text(), /You may read no layer/);
  });

  if (setting.browser === "Chromium") {
    test("a sign-in that begins in GraphiQL ends there", async (context) => {
      const { tab, proxy, pressAndLeave } = await startCompany(context, setting, { givesRefreshTokens: true });
      await tab.page.goto(`${proxy.url}/graphiql?kinds`);
      await pressAndLeave("Sign in");
      await tab.type("account", "shop");
      await pressAndLeave("Go on");
      await tab.page.locator(".graphiql-execute-button").click();
      await tab.page.locator(".result-window", { hasText: "Service" }).waitFor();
    });
  }

  test("a refusal and a foreign code are told, and without refresh tokens the issuer is asked again", async (context) => {
    const { tab, open, proxy, issuer, signIn, expire } = await startCompany(context, setting, {
      givesRefreshTokens: false,
    });
    await tab.open(`${proxy.url}/?code=foreign&state=foreign`);
    assert.match(await tab.text("header [role=alert]"), /it was not begun in this tab/);
    await open("health");
    await signIn("");
    assert.match(await tab.text("header [role=alert]"), /The sign-in failed: nobody gave a name/);
    await signIn("shop");
    assert.equal(await tab.text("h1"), "Health");

    expire();
    await tab.reach(tab.page.getByRole("link", { name: "Changesets" }));
    await tab.page.keyboard.press("Enter");
    await tab.page.getByRole("heading", { name: "Changesets" }).waitFor();
    assert.deepEqual(issuer.grants, ["authorization_code", "authorization_code"]);
  });
});
