// Meets long lists in the explorer, and lists that change while they are read.

import assert from "node:assert/strict";
import { test } from "node:test";
import { inEachSetting } from "./browser.js";
import { ci, numbers, startScene } from "./scene.js";

inEachSetting("the explorer lists", (setting) => {
  test("Back and a reload return to the same place, and the current link loads afresh", async (context) => {
    const { tab, open, ingest } = await startScene(context, setting);
    const boxes = numbers(120).map((n) => ci(n, `box-${n}`));
    await ingest("boxes", boxes);
    await open("");
    await tab.search("box-");
    await tab.press("Show more");
    await tab.page.getByText("100 of 120").waitFor();
    await tab.reach(tab.page.getByRole("link", { name: "box-080" }));
    const place = () => tab.page.evaluate(() => [scrollY, document.activeElement.textContent]);
    const before = await place();
    await tab.follow("box-080");
    for (const step of ["back", "reload"]) {
      await tab.page.evaluate((step) => setTimeout(() => (step === "back" ? history.back() : location.reload())), step);
      await tab.page.waitForTimeout(500);
      await tab.settled();
      assert.deepEqual(await place(), before);
      assert.equal((await tab.rows("Hits")).length, 100);
      assert.equal(await tab.page.getByRole("searchbox").inputValue(), "box-");
    }

    await tab.search("crate");
    await ingest("boxes", [...boxes, ci("new", "crate")]);
    await tab.search("crate");
    assert.equal((await tab.rows("Hits")).length, 1);
    await tab.follow("Changesets");
    await ingest("boxes", boxes);
    await tab.follow("Changesets");
    assert.match((await tab.rows("Changesets"))[0], /^#16 /);
  });

  test("a write between two pages repeats and skips no row", async (context) => {
    const { tab, open, ingest } = await startScene(context, setting);
    const boxes = numbers(120).map((n) => ci(n, `box-${n}`));
    await ingest("boxes", boxes);
    await open("table?layer=boxes&sort=__name&field=__name");
    await ingest("boxes", [ci("first", "a-box"), ...boxes]);
    await tab.press("Show more");
    assert.deepEqual(await tab.rows("CIs"), ["a-box", ...numbers(99).map((n) => `box-${n}`)]);
    assert.match(await tab.text(), /100 of 121 The data has changed meanwhile/);
  });

  test("an exact name is the first hit", async (context) => {
    const { tab, open, ingest } = await startScene(context, setting);
    const mentions = numbers(300).map((n) => ci(n, `port-${n}`, { peer: "core" }));
    await ingest("network", [...mentions, ci("longer", "core-2")]);
    await ingest("switches", [ci("exact", "Core")]);
    await open("search?text=core&layer=network&layer=switches");
    const names = (await tab.rows("Hits")).map((row) => row.split(" ")[0]);
    assert.deepEqual(names.slice(0, 2), ["Core", "core-2"]);
    await tab.press("Show all");
    assert.equal(new Set(await tab.rows("Hits")).size, 302);
  });

  test("a large changeset is counted and filtered, and Back returns to all its rows", async (context) => {
    const { tab, open, ingest } = await startScene(context, setting);
    await ingest(
      "boxes",
      numbers(2100).map((n) => ci(n, `box-${n}`, { size: "1", colour: "red" })),
    );
    await ingest(
      "boxes",
      numbers(2100).map((n) => ci(n, `box-${n}`, { size: "2", ...(n > "002" && { colour: "red" }) })),
    );
    await open("changeset?id=15");
    await tab.follow("3 removed");
    assert.deepEqual(
      await tab.rows("Changes"),
      numbers(3).map((n) => `removed box-${n} colour: red`),
    );
    await tab.follow("2,103 in all");
    await tab.type("subject", "size");
    await tab.press("Filter");
    await tab.press("Show all");
    await tab.page.getByText("2,100 of 2,100").waitFor();
    await tab.page.evaluate(() => location.assign("#/health"));
    await tab.settled();
    await tab.page.evaluate(() => history.back());
    await tab.page.getByText("2,100 of 2,100").waitFor();
  });

  if (setting.browser === "Chromium") {
    test("a list of 100,000 CIs opens without loading them all", async (context) => {
      const { tab, open, proxy, graphql } = await startScene(context, setting);
      const files = [{ name: "many.csv", content: `tag\n${numbers(100_000).join("\n")}\n` }];
      const input = { files, records: { key: ["tag"] }, writeLayer: "many", createLayer: true };
      await graphql("mutation($input: IngestFilesInput!) { ingestFiles(input: $input) { issueCount } }", { input });
      await open("table?layer=many");
      assert.match(await tab.text(), /50 of 100,000/);
      assert.ok(proxy.apiBytes < 50_000, `${proxy.apiBytes} bytes`);
    });
  }
});
