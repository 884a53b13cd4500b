// Reads the home page, and puts a question of one's own on it.

import assert from "node:assert/strict";
import { test } from "node:test";
import { inEachSetting } from "./browser.js";
import { startScene } from "./scene.js";

inEachSetting("the explorer's home page", (setting) => {
  test("each number, bar and trend leads to its rows", async (context) => {
    const { tab, open } = await startScene(context, setting);
    const figures = [
      tab.page.getByRole("link", { name: "Hosts without an owner" }),
      tab.page.locator(".bars a").first(),
      tab.page.locator(".legend a").first(),
    ];
    for (const figure of figures) {
      await open("");
      const count = Number(/^\d+|\d+$/.exec((await figure.innerText()).trim())[0]);
      assert.ok(count > 0);
      await tab.activate(figure);
      assert.equal((await tab.rows("CIs")).length, count);
      assert.equal(await tab.text(".view"), "View: all layers · now");
    }
  });

  test("filters and columns follow paths, and a chart is saved as a question", async (context) => {
    const { tab, open, server } = await startScene(context, setting);
    await open("table?kind=Service&field=name&sort=name");
    await tab.pickPath("field", "hosts.vulnerabilities.severity");
    await tab.type("value", "CRITICAL");
    await tab.press("Add filter");
    await tab.unfold("Columns");
    await tab.pickPath("column", "hosts.how");
    await tab.press("Show these columns");
    const query = "kind=Service&where=hosts.vulnerabilities@severity=CRITICAL&field=name&field=count(hosts)&sort=name";
    const [, ...expected] = (await (await fetch(`${server}/api/v1/export/table?${query}`)).text())
      .trim()
      .split(/\r?\n/);
    assert.ok(expected.length > 0);
    assert.deepEqual(
      await tab.rows("CIs"),
      expected.map((row) => row.replace(",", " ")),
    );

    await tab.unfold("Groups and charts");
    await tab.type("groupBy", "criticality");
    await tab.press("Draw");
    const bars = await tab.text(".bars");
    await tab.unfold("Save as a question");
    await tab.type("title", "Exposed, by criticality");
    await tab.type("question", "exposed");
    await tab.press("Save");
    assert.equal(await tab.text("h1"), "Exposed, by criticality");

    await tab.follow("Home");
    assert.equal(await tab.text('.panel:has(h2:has-text("Exposed, by criticality")) .bars'), bars);
    await tab.follow("Exposed, by criticality");
    await tab.unfold("Delete this question");
    await tab.press("Delete “exposed”");
    assert.equal(await tab.text("h1"), "Home");
    assert.doesNotMatch(await tab.text(), /Exposed, by/);
  });
});
