// Mends things in the explorer, and meets its failures.

import assert from "node:assert/strict";
import { test } from "node:test";
import { inEachSetting } from "./browser.js";
import { ADMIN_TOKEN, ci, mend, numbers, startScene } from "./scene.js";
import { root } from "./server.js";

inEachSetting("the explorer mends", (setting) => {
  test("values are corrected, masked and reverted", async (context) => {
    const scene = await startScene(context, setting);
    const { tab, open, idOf } = scene;
    const page = `ci?id=${await idOf("web-1")}`;
    await open(page);
    await tab.follow("Correct ramMB");
    await tab.type("value", "lots");
    await tab.press("Show what would change");
    assert.match(await tab.text("[role=alert]"), /"lots" is no Int/);
    await tab.type("value", "1234");
    await mend(scene, "Store the correction", /added web-1 ramMB: 1234/);
    await tab.follow("web-1");
    assert.match(
      (await tab.rows("Fields of Host")).join("\n"),
      /^ramMB 1234 overrides 8192 demo_hypervisor #1 as memory_gb demo_manual #14/m,
    );

    await tab.follow("Correct memory_gb");
    await tab.type("action", "Mask");
    await mend(scene, "Store the correction", /memory_gb: masked/);
    await tab.follow("web-1");
    assert.match((await tab.rows("Attributes")).join("\n"), /^memory_gb masked hides \d+ demo_hypervisor/m);

    await open("changeset?id=14");
    await tab.follow("Revert");
    await tab.tick("Undo the layer's later changesets too");
    await mend(scene, "Revert", /0 added, 0 changed, 2 removed/);
  });

  test("duplicates lead to a merge, which an unmerge or a split undoes, and orphans lead to their corrections", async (context) => {
    const scene = await startScene(context, setting);
    const { tab, open, ingest, edit, idOf } = scene;
    await ingest("a", [ci("a", "twin"), ci("gone", "gone")]);
    await ingest("b", [ci("b", "Twin")]);
    await edit({ set: [{ ci: await idOf("gone"), name: "note", value: { values: ["keep me"] } }] });
    await ingest("a", [ci("a", "twin")]);

    await open("attention?layer=a&layer=b");
    await tab.follow("Merge into the first");
    assert.ok((await tab.rows("Both CIs")).includes("key b a differs"));
    await tab.audit("merge-side-by-side");
    await mend(scene, "Merge", /removed Twin key: b/);
    await open(`ci?id=${await idOf("twin")}`);
    assert.match((await tab.rows("History"))[0], /merged from Twin/);
    await tab.follow("Twin");
    assert.equal(await tab.text("h1"), "Twin");
    await tab.follow("Back to now");
    await tab.follow("Unmerge Twin");
    await mend(scene, "Unmerge", /added Twin key: b/);
    await open("attention?layer=a&layer=b");
    await tab.follow("Merge into the first");
    await mend(scene, "Merge", /removed Twin key: b/);
    await open(`ci?id=${await idOf("twin")}`);
    await tab.follow("Split off b");
    await mend(scene, "Split", /1 new CI/);

    await open("attention");
    await tab.page.getByRole("link", { name: "gone" }).waitFor();
    await tab.follow("Remove note");
    await mend(scene, "Store the correction", /removed gone note: keep me/);
  });

  test("a table is uploaded, and reconcile is reviewed", async (context) => {
    const scene = await startScene(context, setting);
    const { tab, open, ingest } = scene;
    await open("sources");
    await tab.follow("Upload a table");
    await tab.page.locator("[type=file]").setInputFiles(`${root}/examples/assets.csv`);
    await tab.type("writeLayerID", "assets");
    await tab.type("key", "Asset tag");
    await tab.type("match", "colour");
    await tab.press("Show what would change");
    assert.match(await tab.text("[role=alert]"), /“Join the CIs of other layers by.*”: there is no column "colour"/);
    await tab.type("match", " ");
    await mend(scene, "Ingest", /3 rows, .* 3 new CIs/);

    const sendApart = (layer) => {
      const candidate = { ...ci(layer, layer, { serial: "SN-4711" }), match: ["serial"] };
      return ingest(layer, [candidate], [], { readLayers: [layer] });
    };
    await sendApart("a");
    await sendApart("b");
    await tab.follow("Needs a hand");
    await tab.follow("Review reconcile");
    await sendApart("c");
    await tab.press("Apply");
    assert.match(await tab.text("[role=alert]"), /has changed since the dry run, so nothing was stored/);
    await mend(scene, "Apply", /a a b b c c .*SN-4711/i);
  });

  test("a dry run shows removals first, and does not hold once its layer has changed", async (context) => {
    const { tab, open, ingest } = await startScene(context, setting);
    const boxes = (size) => numbers(120).map((n) => ci(n, `box-${n}`, { size }));
    await ingest("boxes", boxes("1"));
    await ingest("boxes", [...boxes("2"), ci("new", "crate")]);
    await open("revert?id=15");
    await tab.tick("Undo the layer's later changesets too");
    await tab.press("Show what would change");
    assert.match(await tab.text("section"), /1 CI leaves the layer boxes\. .* CI crate .*? Difference removed crate/);

    // The change is beyond the rows that are shown, and leaves the counts as they were.
    await ingest("boxes", [ci("119", "box-119", { size: "3" })], [], { patch: true });
    await tab.press("Revert");
    assert.match(await tab.text("[role=alert]"), /nothing was stored/);
  });

  test("a mask outlives its CI and can still go, and a write that fails after leaving says so", async (context) => {
    const scene = await startScene(context, setting);
    const { tab, open, ingest, edit, idOf, proxy } = scene;
    await ingest("a", [ci("gone", "gone")]);
    await edit({ set: [{ ci: await idOf("gone"), name: "key", value: { type: "MASK", values: [] } }] });
    await ingest("a", []);
    await open("attention");
    await tab.follow("Remove key");
    await tab.press("Show what would change");

    const held = new Promise((resolve) => Object.assign(proxy, { fault: resolve }));
    await tab.reach(tab.page.getByRole("button", { name: "Store the correction" }));
    await tab.page.keyboard.press("Enter");
    const response = await held;
    proxy.fault = null;
    await tab.follow("Needs a hand");
    response.writeHead(502).end();
    assert.match(await tab.text("header [role=alert]"), /did not succeed/);
    await tab.follow("Remove key");
    await mend(scene, "Store the correction", /removed gone key: masked/);
  });

  test("only real suspects need a hand, all of a group is reached, and a relation's correction is named", async (context) => {
    const scene = await startScene(context, setting);
    const { tab, open, ingest, edit, idOf } = scene;
    const packages = ["1.0", "1.1"].map((version) => ci(version, "libssl", { version }));
    await ingest("packages", packages);
    for (const n of numbers(12)) await ingest(`site_${n}`, [ci(n, "gateway")]);
    await ingest("a", [ci("gone", "gone")]);
    await edit({ relate: [{ from: await idOf("gone"), predicate: "backs_up", to: await idOf("db-1") }] });
    await ingest("a", []);

    await open("attention");
    assert.doesNotMatch(await tab.text(), /libssl/);
    await tab.unfold("and 2 more");
    await tab.page.getByRole("main").getByRole("link", { name: "site_011" }).waitFor();
    assert.match((await tab.rows("Orphans"))[0], /gone backs_up db-1/);
    await tab.activate(tab.page.getByRole("group", { name: "Orphans" }).getByRole("link").last());
    await mend(scene, "Store the correction", /removed gone backs_up db-1/);
  });

  test("a slow, lost or foreign answer is said plainly, and can be retried", async (context) => {
    const { tab, open, proxy, idOf } = await startScene(context, setting);
    await open(`ci?id=${await idOf("web-1")}`);
    const held = [];
    proxy.fault = (_, passOn) => held.push(passOn);
    await tab.reach(tab.page.getByRole("link", { name: "Impact" }));
    await tab.page.keyboard.press("Enter");
    await tab.page.getByRole("status").waitFor();
    assert.equal(await tab.text(), "Loading…");
    proxy.fault = null;
    for (const passOn of held) passOn();
    await tab.settled();

    proxy.fault = (response) => response.writeHead(502).end("<html>Bad Gateway</html>");
    await tab.follow("Health");
    assert.match(await tab.text("[role=alert]"), /A proxy may have answered in its place \(status 502\)/);
    proxy.fault = (response) => response.destroy();
    await tab.press("Try again");
    assert.equal(await tab.text("[role=alert]"), "The server cannot be reached.");
    proxy.fault = null;
    await tab.press("Try again");
    assert.equal(await tab.text("h1"), "Health");

    proxy.fault = () => {};
    await tab.reach(tab.page.getByRole("link", { name: "Issues" }));
    await tab.page.keyboard.press("Enter");
    await tab.page.getByText("The server has not answered yet").waitFor();
    proxy.fault = null;
    await tab.press("Try again");
    assert.equal(await tab.text("h1"), "Open issues");
  });

  test("a token is asked for, refused in words and given up, and a reader is offered no mending", async (context) => {
    const { tab, open, graphql, idOf } = await startScene(context, setting, { flags: ["--admin-token", ADMIN_TOKEN] });
    const { createToken } = await graphql(
      `mutation { createToken(input: {name: "reader", read: ["*"]}) { id secret } }`,
    );
    const signIn = async (secret) => {
      await tab.page.keyboard.type(secret);
      await tab.press("Sign in");
    };
    await open(`ci?id=${await idOf("web-1")}`);
    await signIn("wrong");
    assert.match(await tab.text("[role=alert]"), /did not accept this token/);
    await signIn(createToken.secret);
    assert.equal(await tab.text("h1"), "web-1");
    assert.doesNotMatch(await tab.text(), /Correct |Merge|Split|Add a value|Change as|Remove/);

    await tab.follow("Integrations");
    assert.doesNotMatch(await tab.text(), /This server has none/);

    await graphql("mutation($id: ID!) { revokeToken(id: $id) }", { id: createToken.id });
    await tab.follow("Health");
    assert.match(await tab.text("[role=alert]"), /was revoked/);
    await signIn(ADMIN_TOKEN);
    await tab.press("Sign out");
    assert.equal(await tab.text(), "This server asks for a token Token Sign in");
    await tab.audit("sign-in");
  });
});
