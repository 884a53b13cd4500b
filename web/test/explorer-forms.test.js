// Creates, changes and removes CIs with the forms that their kinds give.

import assert from "node:assert/strict";
import { test } from "node:test";
import { inEachSetting } from "./browser.js";
import { ADMIN_TOKEN, mend, startScene } from "./scene.js";

inEachSetting("the explorer's forms", (setting) => {
  test("a service is created, changed and removed", async (context) => {
    const scene = await startScene(context, setting);
    const { tab, open } = scene;
    const services = async () => {
      await open("table?kind=Service&where=name=mail&field=name&field=port&field=hosts.name&field=owner.name");
      return tab.rows("CIs");
    };
    await open("table?kind=Service");
    await tab.follow("New Service");
    assert.equal(await tab.page.locator('[name="field.port"]').getAttribute("type"), "number");
    await tab.type("field.name", "mail");
    await tab.type("field.port", "25");
    await tab.type("find.hosts", "web");
    await tab.press("Show what would change");
    assert.equal(await tab.text("section"), "", "a name that is only typed holds the form back");
    await tab.pick("hosts", "web-1");
    await tab.pick("hosts", "db-1");
    await tab.audit("form-filled");
    await mend(scene, "Create", /1 new CI; .* mail runs_on web-1/);
    assert.equal(await tab.page.locator("main form").count(), 0);
    await tab.follow("Needs a hand");
    assert.doesNotMatch(await tab.text(), /mail/);
    assert.match((await services())[0], /^mail 25 (web-1 db-1|db-1 web-1)$/);

    await tab.follow("mail");
    assert.doesNotMatch(await tab.text(), /stale/);
    await tab.follow("Change");
    await tab.type("field.port", "587");
    await tab.press("Drop web-1");
    await tab.pick("hosts", "web-2");
    await tab.press("Show what would change");
    const store = await tab.page.getByRole("button", { name: "Store the changes" }).boundingBox();
    assert.ok(store.y + store.height <= 800, "the button that stores is in sight");
    await mend(scene, "Store the changes", /port 25 → 587 hosts no longer web-1 hosts also web-2/);
    await tab.page.getByRole("link", { name: "Back to mail" }).waitFor();
    assert.match((await services())[0], /^mail 587 (web-2 db-1|db-1 web-2)$/);
    await tab.follow("db-1");
    assert.equal(await tab.text("h1"), "db-1");

    await services();
    await tab.follow("mail");
    await tab.follow("Remove");
    await mend(scene, "Remove", /1 CI leaves the layer demo_manual/);
    assert.deepEqual(await services(), []);
  });

  test("many rows change at once, but not once one of them has changed since the dry run", async (context) => {
    const scene = await startScene(context, setting);
    const { tab, open, edit, idOf } = scene;
    await open("table?kind=Host");
    await tab.tick("Tick web-1");
    await tab.tick("Tick db-1");
    await tab.follow("Change 2 ticked rows");
    await tab.type("field.os", "Plan 9");
    await tab.press("Show what would change");
    await edit({ set: [{ ci: await idOf("db-1"), name: "os", value: { values: ["Haiku"] } }] });
    await tab.press("Store the changes");
    assert.match(await tab.text("[role=alert]"), /nothing was stored/);
    await mend(scene, "Store the changes", /db-1 os: Haiku → Plan 9/);

    await open("table?kind=Host&where=os=Plan 9&field=name&sort=name");
    assert.deepEqual(await tab.rows("CIs"), ["db-1", "web-1"]);
    await tab.follow("Change all rows");
    await tab.type("action.os", "Take");
    await mend(scene, "Store the changes", /0 added, 0 changed, 2 removed/);
  });

  test("a team changes its own CIs and no others", async (context) => {
    const scene = await startScene(context, setting, { flags: ["--admin-token", ADMIN_TOKEN] });
    const { tab, open, graphql, edit, idOf } = scene;
    await edit({ set: [{ ci: await idOf("web-1"), name: "owner", value: { values: ["shop"] } }] });
    const { createToken } = await graphql(`mutation {
      createToken(input: {name: "shop", read: ["*"], write: ["demo_manual"], only: ["Host:ownerName=shop"]}) { secret }
    }`);
    await open(`ci?id=${await idOf("db-1")}`);
    await tab.page.keyboard.type(createToken.secret);
    await tab.press("Sign in");
    assert.equal(await tab.text("h1"), "db-1");
    assert.equal(await tab.page.getByRole("link", { name: /^(Change$|Correct |Add a value|Remove)/ }).count(), 0);

    await open("table?kind=Host");
    await tab.follow("Change all rows");
    await tab.type("field.cores", "3");
    await tab.press("Show what would change");
    assert.match(await tab.text("[role=alert]"), /only the CIs that pass "Host:ownerName=shop", and the CI “[\w-]+”/);

    await open("table?kind=Host&field=name");
    await tab.follow("Only your team's");
    assert.deepEqual(await tab.rows("CIs"), ["web-1"]);
    await tab.follow("web-1");
    await tab.follow("Change");
    await tab.type("field.ownerName", "shpo");
    await tab.press("Show what would change");
    assert.match(await tab.text("section .warning"), /would no longer be your team's/);
    await tab.type("field.ownerName", "shop");
    await tab.type("field.cores", "3");
    await mend(scene, "Store the changes", /web-1 cores: 3/);

    await open("table?kind=Host");
    await tab.follow("New Host");
    await tab.type("field.name", "shop-9");
    await mend(scene, "Create", /shop-9 owner: shop/);
    await tab.follow("Sources");
    assert.doesNotMatch(await tab.text(), /Upload a table/);
  });
});
