// Walks through GraphiQL and the explorer in Chromium. SCREENSHOTS names a folder for pictures.

import assert from "node:assert/strict";
import { execSync } from "node:child_process";
import { test } from "node:test";
import { chromium } from "playwright-core";
import { startServer } from "./server.js";

const MARKUP = "<img src=x onerror=alert(1)>";

/** Opens a page that can reach only the server, and fails the test on any error or dialog. */
async function open(context, url, options = {}) {
  const executablePath = execSync("command -v chromium || command -v google-chrome").toString().trim();
  const browser = await chromium.launch({ executablePath, args: ["--disable-gpu", "--disable-quic"] });
  const page = await browser.newPage({ viewport: { width: 1200, height: 760 }, locale: "en-GB", ...options });
  const faults = [];
  page.on("pageerror", (error) => faults.push(error.message));
  page.on("dialog", (dialog) => dialog.dismiss(faults.push("a dialog")));
  context.after(() => browser.close().then(() => assert.deepEqual(faults, [])));
  await page.route(
    (target) => target.origin !== new URL(url).origin,
    (route) => route.abort(),
  );
  await page.goto(url);
  return page;
}

async function shoot(page, name) {
  if (process.env.SCREENSHOTS) await page.screenshot({ path: `${process.env.SCREENSHOTS}/${name}.png` });
}

const heading = (page, name) => page.getByRole("heading", { level: 1, name }).waitFor();
const follow = (page, name) => page.getByRole("link", { name, exact: true }).first().press("Enter");

test("GraphiQL runs its tabs in order", async (context) => {
  const page = await open(context, `${await startServer(context)}/graphiql`);
  for (const [position, expected] of ["cisCreated", "build-1", "INVALID_VALUE"].entries()) {
    await page.locator(".graphiql-tab-button").nth(position).click();
    // GraphiQL takes a moment to notice the new tab's operation, and shows no sign of it.
    await page.waitForTimeout(1000);
    await page.locator(".graphiql-execute-button").click();
    await page.locator(".result-window").getByText(expected).first().waitFor();
  }
  await shoot(page, "graphiql");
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

for (const colorScheme of ["light", "dark"]) {
  test(`the explorer works by keyboard, in ${colorScheme}`, async (context) => {
    const url = await startServer(context, ["--integrations", "examples"]);
    const query = `mutation($text: String!) {
      runIntegration(id: "acme", wait: true) { id }
      ingest(input: { writeLayer: "odd", createLayer: true, readLayers: ["demo_hypervisor"], cis: [
        { tempID: "host", idMethod: { byData: { attributes: [{ name: "__name", value: { values: ["hv-2"] } }] } } }
        { tempID: $text, idMethod: { byAttribute: { names: ["__name"] } }, attributes: [
          { name: "__name", value: { values: [$text] } }, { name: $text, value: { type: INTEGER, values: [$text] } }] }
      ], relations: [{ from: $text, predicate: "runs_on", to: "host" }] }) { issueCount } }`;
    await fetch(`${url}/graphql`, { method: "POST", body: JSON.stringify({ query, variables: { text: MARKUP } }) });
    const page = await open(context, url, { colorScheme });
    const arrive = async (title, name) => {
      await heading(page, title);
      assert.equal(await page.locator("img").count(), 0);
      await shoot(page, `${name}-${colorScheme}`);
    };
    await arrive("Layers", "layers");

    await page.keyboard.type("/WEB-1\n");
    await arrive("WEB-1", "search");
    await follow(page, "web-1");
    await page.getByRole("row", { name: "overrides Linux demo_hypervisor" }).waitFor();
    await arrive("web-1", "ci");

    await page.keyboard.type("/onerror\n");
    await follow(page, MARKUP);
    await arrive(MARKUP, "markup");
    await page.locator("svg a").press("Enter");
    await arrive("hv-2", "neighbour");
    await follow(page, "#5");
    await arrive("Changeset 5", "changeset");
    await page.getByText(`__name: ${MARKUP}`).waitFor();

    await follow(page, "Issues");
    await arrive("Open issues", "issues");
    await follow(page, "Needs a hand");
    await page.getByRole("row", { name: /^vpn VPN VPN/ }).waitFor();
    await arrive("Needs a hand", "attention");
    await follow(page, "Integrations");
    await page.getByRole("row", { name: "fetch-users success 3 12 12" }).waitFor();
    await arrive("Integrations", "integrations");
    await follow(page, "CIs");
    await page.getByRole("button", { name: "Show more" }).press("Enter");
    await page.getByRole("link", { name: MARKUP }).waitFor();
  });
}

test("the explorer asks for a token", async (context) => {
  const page = await open(context, await startServer(context, ["--admin-token", "secret"]));
  await heading(page, "token");
  await page.keyboard.type("secret\n");
  await heading(page, "Layers");
});

test("GraphiQL offers a place for the token", async (context) => {
  const page = await open(context, `${await startServer(context, ["--admin-token", "TOKEN"])}/graphiql`);
  await page.getByText("Bearer TOKEN").waitFor();
  await page.locator(".graphiql-execute-button").click();
  await page.locator(".result-window").getByText("cisCreated").waitFor();
});
