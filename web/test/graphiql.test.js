// Walks through GraphiQL in Chromium.

import assert from "node:assert/strict";
import { test } from "node:test";
import { openTab } from "./browser.js";
import { startServer } from "./server.js";

/** Opens a page that can reach only the server. */
async function open(context, url) {
  const { page } = await openTab(context, "Chromium");
  await page.route(
    (target) => target.origin !== new URL(url).origin,
    (route) => route.abort(),
  );
  await page.goto(url);
  return page;
}

test("GraphiQL runs its tabs in order", async (context) => {
  const page = await open(context, `${await startServer(context)}/graphiql`);
  for (const [position, expected] of ["cisCreated", "build-1", "INVALID_VALUE"].entries()) {
    await page.locator(".graphiql-tab-button").nth(position).click();
    // GraphiQL takes a moment to notice the new tab's operation, and shows no sign of it.
    await page.waitForTimeout(1000);
    await page.locator(".graphiql-execute-button").click();
    await page.locator(".result-window").getByText(expected).first().waitFor();
  }
});

test("GraphiQL has an editor for the kinds", async (context) => {
  const page = await open(context, `${await startServer(context)}/graphiql?kinds`);
  await page.locator(".graphiql-execute-button").click();
  await page.locator(".result-window", { hasText: "Service" }).waitFor();
});

test("GraphiQL says what to run if it cannot load", async (context) => {
  const page = await open(context, `${await startServer(context, ["--web-modules", "nowhere"])}/graphiql`);
  await page.getByText("npm ci --prefix web").waitFor();
});

test("GraphiQL asks for the token, uses it for the schema too, and does not save it", async (context) => {
  const page = await open(context, `${await startServer(context, ["--admin-token", "t0p-secret"])}/graphiql`);
  await page.evaluate(() => localStorage.setItem("graphiql:headers", '{"Authorization": "Bearer t0p-secret"}'));
  await page.getByLabel("Token").fill("wrong");
  await page.keyboard.press("Enter");
  await page.getByText("did not accept").waitFor();
  await page.getByLabel("Token").fill("t0p-secret");
  await page.keyboard.press("Enter");

  await page.locator(".graphiql-execute-button").click();
  await page.locator(".result-window").getByText("cisCreated").waitFor();
  await page.getByRole("button", { name: "Show Documentation Explorer" }).click();
  await page.locator(".graphiql-doc-explorer").getByText("Mutation").first().waitFor();
  assert.doesNotMatch(await page.evaluate(() => JSON.stringify(localStorage)), /t0p-secret/);
});
