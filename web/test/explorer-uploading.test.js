// Uploads spreadsheets in the explorer.

import assert from "node:assert/strict";
import { test } from "node:test";
import { inEachSetting } from "./browser.js";
import { ci, mend, numbers, startScene } from "./scene.js";

function choose(tab, buffer) {
  return tab.page.locator("[type=file]").setInputFiles({ name: "assets.csv", mimeType: "text/csv", buffer });
}

function assets(count) {
  return Buffer.from(["Tag,Label,Serial,RAM", ...numbers(count).map((n) => `A${n},asset-${n},SN-${n}-X,8`)].join("\n"));
}

inEachSetting("the explorer uploads", (setting) => {
  test("a dry run has totals and removals first, and the next upload has the layer's settings", async (context) => {
    const scene = await startScene(context, setting);
    const { tab, open, ingest } = scene;
    await ingest(
      "scan",
      numbers(140).map((n) => ci(n, `scanned-${n}`, { serial: `SN-${n}-X` })),
    );
    await open("upload");
    await choose(tab, assets(400));
    await tab.type("writeLayerID", "assets");
    await tab.type("key", "Tag");
    await tab.type("name", "Label");
    await tab.unfold("More settings");
    await tab.type("column", "RAM=ram_gb:Integer");
    await tab.type("match", "serial=Tag");
    await tab.press("Show what would change");
    assert.match(await tab.text("section .warning"), /^No new row joins a CI of another layer/);
    await tab.type("match", "serial=Serial");
    await mend(scene, "Ingest", /^Dry run 400 rows, with 0 issues\. .* 140 rows join CIs of other layers\./);

    await open("upload");
    await choose(tab, assets(400));
    await tab.type("writeLayerID", "assets");
    await tab.press("Show what would change");
    assert.match(await tab.text("section"), /Nothing differs/);

    await choose(tab, assets(100));
    await tab.press("Show what would change");
    assert.match(await tab.text("[role=alert]"), /“Allowed removal, in percent”/);
    assert.doesNotMatch(await tab.text("[role=alert]"), /maxRemovalPercent|--/);
    await tab.type("maxRemovalPercent", "100");
    await tab.press("Show what would change");
    assert.match(await tab.text("section .warning"), /300 CIs leave the layer assets/);
    const outcome = tab.page.locator("section");
    const distance = (await tab.top(outcome.getByRole("button", { name: "Ingest" }))) - (await tab.top(outcome));
    assert.ok(distance < 300, `the button is ${distance} pixels down`);
    await tab.audit("upload-dry-run");
    await tab.press("Show all");
    const departures = await tab.rows("Departures from assets");
    assert.deepEqual(
      departures.sort(),
      numbers(400)
        .slice(100)
        .map((n) => `asset-${n}`),
    );
  });

  test("a message names the form's own control", async (context) => {
    const { tab, open, ingest } = await startScene(context, setting);
    await open("upload");
    await choose(tab, Buffer.from("Tag,Room\nA1,Küche\n", "latin1"));
    await tab.type("writeLayerID", "assets");
    await tab.type("key", "Tag");
    await tab.press("Show what would change");
    assert.match(await tab.text("[role=alert]"), /“Encoding”/);
    assert.doesNotMatch(await tab.text("[role=alert]"), /--encoding/);
    await tab.type("encoding", "windows-1252");
    await tab.press("Show what would change");
    assert.match(await tab.text("section"), /Küche/);

    for (const size of ["1", "2"]) await ingest("boxes", [ci("box", "box", { size })]);
    await open("revert?id=14");
    await tab.press("Show what would change");
    assert.match(await tab.text("[role=alert]"), /“Undo the layer's later changesets too”/);
    assert.doesNotMatch(await tab.text("[role=alert]"), /includeLater/);
  });
});
