// Shows every page of the explorer with awkward data, and checks how it looks.

import assert from "node:assert/strict";
import { test } from "node:test";
import { inEachSetting } from "./browser.js";
import { ci, MARKUP, numbers, startScene } from "./scene.js";

const LONG_NAME = "ansible_facts.default_ipv4.interface_configuration.link_settings";
const PIXEL = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg==";
const SIZELESS = btoa('<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 2 2"><circle cx="1" cy="1" r="1"/></svg>');
const LOOKS = [
  { name: "light-wide", colorScheme: "light", width: 1280 },
  { name: "dark-narrow", colorScheme: "dark", width: 375 },
  { name: "dark-wide", colorScheme: "dark", width: 1280 },
  { name: "light-narrow", colorScheme: "light", width: 375 },
];

function awkward(memory, lastPort) {
  return ci("odd", MARKUP, {
    [MARKUP]: { type: "INTEGER", values: [MARKUP] },
    [LONG_NAME]: "a value of ordinary length",
    logo: { type: "IMAGE", values: [PIXEL] },
    sign: { type: "IMAGE", values: [`data:image/svg+xml;base64,${SIZELESS}`] },
    ports: { isArray: true, values: [...numbers(59), lastPort] },
    disks: { type: "JSON", values: ['{"a,b": [12345678901234567890, {}]}'] },
    one: { isArray: true, values: ["a, b"] },
    two: { isArray: true, values: ["a", "b"] },
    memory,
  });
}

inEachSetting("the explorer shows", (setting) => {
  test("each value as what it is, and every page accessibly", async (context) => {
    const { tab, open, ingest, graphql, idOf } = await startScene(context, setting, {
      flags: ["--integrations", "examples"],
    });
    const machines = numbers(40).map((n) => ci(n, `virtual-machine-in-the-west-${n}`));
    const relations = numbers(40).map((n) => (n < 30 ? [n, "runs_on", "odd"] : [n, "depends_on", `00${n % 2}`]));
    await ingest("odd", [awkward("96", "telnet"), ...machines], relations);
    await ingest("odd", [awkward({ type: "INTEGER", values: ["96"] }, "ssh"), ...machines], relations);
    await graphql(
      `mutation($text: String!) {
      reportFailedRun(layer: "odd", error: $text) runIntegration(id: "acme", wait: true) { id } }`,
      { text: MARKUP },
    );
    const [odd, web, db] = await Promise.all([MARKUP, "web-1", "db-1"].map(idOf));

    await open(`ci?id=${odd}`);
    const cell = (name) => tab.page.locator(`[aria-label=Attributes] tr:has(.name:text-is("${name}")) td:nth-child(2)`);
    assert.equal(await tab.text("h1"), MARKUP);
    assert.equal(
      await cell("logo")
        .locator("img")
        .evaluate((image) => image.decode().then(() => image.naturalWidth)),
      1,
    );
    assert.equal(await cell("disks").textContent(), '{\n  "a,b": [\n    12345678901234567890,\n    {}\n  ]\n}');
    assert.deepEqual(await cell("one").locator("li").allInnerTexts(), ["a, b"]);
    assert.deepEqual(await cell("two").locator("li").allInnerTexts(), ["a", "b"]);
    assert.ok((await cell("sign").locator("img").boundingBox()).width > 50);
    const history = (await tab.rows("History")).join("\n");
    assert.match(history, /memory: 96 \(text\) → 96 \(integer\)$/m);
    assert.match(history, /ports: − telnet \+ ssh and 59 items in both$/m);

    const pages = {
      home: "",
      sources: "sources",
      runs: "runs",
      table: "table",
      hosts: "table?kind=Host&where=cores>1&sum=ramMB&sort=ramMB:desc",
      groups: "table?kind=Host&groupBy=os",
      trend: "table?question=critical_trend",
      search: "search?text=onerror",
      host: `ci?id=${db}`,
      awkward: `ci?id=${odd}`,
      relations: `relations?id=${web}`,
      impact: `impact?id=${odd}`,
      health: "health",
      findings: "findings",
      standing: "standing?kind=Host&field=os&standing=DISPUTED",
      changesets: "changesets",
      changeset: "changeset?id=3&asOf=3&layer=demo_manual",
      issues: "issues",
      attention: "attention",
      integrations: "integrations",
      correct: `correct?id=${odd}&attribute=two`,
      create: "create?kind=Host",
      change: `change?kind=Host&ci=${db}`,
      "change-many": "change?kind=Host",
      remove: `remove?id=${db}`,
      relation: `relation?from=${web}&predicate=runs_on&to=${db}`,
      partner: `merge?from=${web}&text=web`,
      merge: `merge?from=${web}&into=${db}`,
      split: `split?id=${web}&source=demo_monitoring`,
      revert: "revert?id=5",
      reconcile: "reconcile",
      upload: "upload",
    };
    // Each browser takes two of the four looks, and so sees both schemes and both widths.
    const half = setting.browser === "Chromium" ? LOOKS.slice(0, 2) : LOOKS.slice(2);
    const looks = process.env.SCREENSHOTS ? LOOKS : half;
    for (const { name: look, colorScheme, width } of looks) {
      await tab.page.setViewportSize({ width, height: 800 });
      await tab.page.evaluate(
        (scheme) => document.documentElement.style.setProperty("color-scheme", scheme),
        colorScheme,
      );
      for (const [name, address] of Object.entries(pages)) {
        await tab.page.evaluate((hash) => location.assign(hash), `#/${address}`);
        await tab.settled();
        assert.equal(await tab.page.locator("[role=alert], img[src=x]").count(), 0, `${name}: ${await tab.text()}`);
        if (name === "awkward") assert.ok((await cell(LONG_NAME).locator("div").boundingBox()).width > 180);
        await tab.audit(`${setting.browser}-${look}-${name}`);
      }
    }
  });
});
