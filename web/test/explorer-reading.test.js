// Looks things up in the explorer.

import assert from "node:assert/strict";
import { mkdtemp, rm, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { test } from "node:test";
import { parentAmong } from "../explorer/parts/dependence.js";
import { distinctLabels, shorten } from "../explorer/parts/text.js";
import { inEachSetting } from "./browser.js";
import { ci, numbers, startScene } from "./scene.js";

const FAMILY = "👩‍👩‍👧‍👦";

test("shortened names keep their characters whole, and still differ", () => {
  assert.equal(shorten(FAMILY.repeat(5), 3), `${FAMILY}${FAMILY}…`);
  const names = ["datacenter-west-rack-01-top", "datacenter-west-rack-02-top", "eth0", "eth0"];
  assert.deepEqual(distinctLabels(names, 18), ["datac…-rack-01-top", "datac…-rack-02-top", "eth0", "eth0 (2)"]);
});

test("a CI belongs to what holds it, and never to its cable", () => {
  const incoming = (...predicates) => predicates.map((predicate) => ({ predicate, from: predicate }));
  const outgoing = (...predicates) => predicates.map((predicate) => ({ predicate, to: predicate }));
  assert.equal(parentAmong(incoming("has_termination", "ansible.has_interface"), []), "ansible.has_interface");
  assert.equal(parentAmong(incoming("has_termination", "uses", "runs_on"), outgoing("cable")), undefined);
  assert.equal(parentAmong([], outgoing("site", "cable", "device")), "device");
});

inEachSetting("the explorer reads", (setting) => {
  test("the view follows every link and search, and a changeset leads to both of its sides", async (context) => {
    const { tab, open } = await startScene(context, setting);
    await open("sources");
    await tab.follow("demo_hypervisor");
    await tab.search("web-1");
    await tab.follow("web-1");
    assert.equal(await tab.text(".view"), "View: demo_hypervisor · now");
    assert.equal((await tab.rows("Sources")).length, 1);

    await tab.unfold("View:");
    await tab.tick("demo_monitoring");
    await tab.press("Change the view");
    assert.match((await tab.rows("Attributes")).join("\n"), /^os .* overrides Linux demo_hypervisor/m);

    await open("changeset?id=3");
    await tab.follow("The CIs just before");
    await tab.search("grace@example.com");
    assert.deepEqual(await tab.rows("Hits"), []);
    await open("changeset?id=3");
    await tab.follow("The CIs just after");
    await tab.search("grace@example.com");
    await tab.follow("db-1");
    assert.equal(await tab.text(".view"), "View: all layers · just after changeset 3");
    assert.doesNotMatch(await tab.text(), /Correct /);
  });

  test("the past keeps the table and has a way back, and another view has a way on", async (context) => {
    const { tab, open, idOf } = await startScene(context, setting);
    await open("table?kind=Host&where=cores>1&field=name&field=cores");
    await tab.follow("Changesets");
    await tab.follow("#3");
    await tab.follow("The CIs just before");
    assert.equal(await tab.text("h1"), "Host");
    await tab.page.getByRole("link", { name: "Remove cores>1" }).waitFor();
    await tab.follow("Health");
    assert.match(await tab.text(".warning"), /nothing counts as stale in the past/);
    await tab.follow("Back to now");
    assert.equal(await tab.text(".view"), "View: all layers · now");

    for (const layers of [
      "layer=demo_hypervisor&layer=demo_monitoring",
      "layer=demo_monitoring&layer=demo_hypervisor",
    ]) {
      await open(`table?${layers}`);
      await tab.unfold("View:");
      await tab.press("Change the view");
      assert.equal(new URL(tab.page.url()).hash, `#/table?${layers}`);
    }

    await open(`impact?id=${await idOf("web-1")}&layer=demo_manual&asOf=1`);
    assert.match(await tab.text(), /This CI is not in this view\. These layers have it now: .*demo_hypervisor/);
    assert.doesNotMatch(await tab.text(), /Nothing/);
    await tab.follow("Show it in all layers, now");
    await tab.page.getByRole("heading", { name: "What depends on it" }).waitFor();
  });

  test("a group opens the rows that it has counted", async (context) => {
    const { tab, open, ingest } = await startScene(context, setting);
    const list = (...values) => ({ isArray: true, values });
    const rooms = ["a", "a ", "A", list("a", "b"), "10.0.0.0/8", "10.1.2.3", "<none>", "a", null];
    await ingest(
      "rooms",
      rooms.map((room, n) => ci(String(n), `box-${n}`, room ? { room } : {})),
    );
    await open("table?layer=rooms&groupBy=room");
    const links = tab.page.getByRole("link", { name: "Its CIs" });
    const targets = await links.evaluateAll((all) => all.map((link) => link.hash));
    const counts = (await tab.rows("CIs")).map((row) => Number(/(\d+) Its CIs$/.exec(row)[1]));
    assert.ok(counts.length >= 6);
    for (const [position, target] of targets.entries()) {
      await open(target.slice(2));
      assert.equal((await tab.rows("CIs")).length, counts[position], target);
    }
  });

  test("a kind's table sorts, filters, groups, sums and downloads", async (context) => {
    const { tab, open, server } = await startScene(context, setting);
    const exported = async (query) => (await fetch(`${server}/api/v1/export/table?kind=Host&${query}`)).text();
    const firstCells = (rows) => rows.map((row) => row.split(/[ ,]/)[0]);
    const csvRows = (csv) => csv.trim().split(/\r?\n/).slice(1);
    await open("table");
    await tab.follow("Host");
    await tab.follow("ramMB");
    await tab.page.keyboard.press("Enter");
    await tab.settled();
    await tab.type("field", "ramMB");
    await tab.type("operator", "is at l");
    await tab.type("value", "8192");
    await tab.press("Add filter");
    const expected = await exported("where=ramMB>=8192&sort=ramMB:desc");
    assert.deepEqual(firstCells(await tab.rows("CIs")), firstCells(csvRows(expected)));

    await tab.unfold("Groups and charts");
    await tab.pickPath("groupBy", "hypervisor.name");
    await tab.type("sum", "ramMB");
    await tab.press("Draw");
    const groups = csvRows(await exported("where=ramMB>=8192&groupBy=hypervisor.name&sum=ramMB"));
    assert.deepEqual(
      await tab.rows("CIs"),
      groups.map((row) => `${row.replace(/^,/, "none,").replaceAll(",", " ")} Its CIs`),
    );
    const [name, count, sum] = groups[0].split(",");
    await tab.activate(tab.page.getByRole("row", { name }).getByRole("link", { name: "Its CIs" }));
    assert.ok((await tab.text()).includes(` CIs · sum of ramMB: ${sum}`));
    assert.equal((await tab.rows("CIs")).length, Number(count));

    // This comes last, as Firefox's list of downloads takes the keyboard.
    // Playwright is not told of Firefox's downloads, so the file is caught on its way.
    await tab.page.evaluate(() => {
      const create = URL.createObjectURL;
      URL.createObjectURL = (file) => create(Object.assign(window, { file }).file);
    });
    const download = setting.browser === "Chromium" && tab.page.waitForEvent("download");
    await tab.press("Download CSV");
    assert.equal(
      await tab.page.evaluate(() => window.file.text()),
      await exported(`where=ramMB>=8192&where=hypervisor.name=${name}&sort=ramMB:desc`),
    );
    if (download) assert.equal((await download).suggestedFilename(), "Host.csv");
  });

  test("hits are told apart, and CIs keep their names", async (context) => {
    const { tab, open, ingest, idOf } = await startScene(context, setting);
    const switches = ["north", "south"].flatMap((it) => [ci(it, it), ci(`${it}-port`, "ge-0", { _type: "port" })]);
    const links = ["north", "south"].map((it) => [it, "has_port", `${it}-port`]);
    await ingest("network", [...switches, ci("old", "retired")], links);
    const retired = await idOf("retired");
    await ingest("network", switches, links);
    await ingest("notes", [ci("north", null, { note: "noisy fan" })], [], { readLayers: ["network"] });

    await open("search?text=ge-0");
    assert.deepEqual(await tab.rows("Hits"), [
      "ge-0 port north name: ge-0 network",
      "ge-0 port south name: ge-0 network",
    ]);
    await tab.search("FAN  noisy");
    assert.deepEqual(await tab.page.locator("mark").allInnerTexts(), ["fan", "noisy"]);
    await tab.search("ge-0 noisy");
    assert.ok((await tab.rows("Hits")).includes("ge-0 port north name: ge-0 network"));
    assert.doesNotMatch(await tab.text(), /south/);

    await open(`ci?id=${retired}`);
    assert.equal(await tab.text("h1"), "retired");
    await open("table?layer=notes");
    await tab.follow("north");
    assert.equal(await tab.text("h1"), "north");
  });

  test("impact follows each relation its own way, and stays readable with hundreds of neighbours", async (context) => {
    const { tab, open, ingest, idOf } = await startScene(context, setting);
    const machines = numbers(300).map((n) => ci(n, `virtual-machine-in-the-west-${n}`));
    const relations = [
      ["switch", "has_port", "port"],
      ["switch", "powered_by", "ups"],
      ["app", "runs_on", "299"],
    ];
    const others = ["switch", "port", "ups", "app"].map((it) => ci(it, it));
    await ingest("site", [...others, ...machines], [...relations, ...numbers(300).map((n) => [n, "uses", "port"])]);

    await open(`ci?id=${await idOf("port")}`);
    const labels = await tab.page.locator(".picture a .label").allTextContents();
    assert.equal(new Set(labels).size, 11);
    await tab.follow("291 more");
    assert.match(await tab.text(), /50 of 301/);

    await open(`ci?id=${await idOf("switch")}`);
    await tab.follow("Impact");
    assert.match(await tab.text(), /50 of 302/);
    await tab.page.getByText("in “A has_port B”, B depends on the other").waitFor();
    assert.deepEqual(await tab.rows("What it depends on"), ["ups 1 switch powered_by ups"]);
    assert.ok((await tab.page.locator(".picture a .label").allTextContents()).includes("app"));
    await tab.page.getByRole("link", { name: "297 more" }).waitFor();
    assert.ok((await tab.top(tab.page.getByRole("link", { name: "302 depend on it" }))) < 250);
    assert.ok((await tab.page.locator(".picture").boundingBox()).height < 800);
    await tab.unfold("The depth, and what each relation means");
    await tab.type("Depth", "1");
    await tab.type("powered_by", "B");
    await tab.press("Show");
    assert.deepEqual(await tab.rows("What depends on it"), [
      "port 1 switch has_port port",
      "ups 1 switch powered_by ups",
    ]);
  });

  test("a source shows its failure and its silence, and all its runs can be found", async (context) => {
    const { tab, open, ingest, graphql } = await startScene(context, setting);
    const state = async () => (await tab.rows("Sources")).find((row) => row.startsWith("feed"));
    await ingest("feed", [ci("a", "a")]);
    await graphql(`mutation { reportFailedRun(layer: "feed", error: "the API answered 401") }`);
    await open("");
    assert.match(await tab.text(), /feed failed just now the API answered 401/);
    await tab.follow("Sources");
    assert.match(await state(), /^feed failed just now the API answered 401/);

    await ingest("feed", [ci("b", "b")], [], { patch: true });
    await tab.follow("Sources");
    assert.match(await state(), /^feed mixed 1 of its last 3 runs failed/);
    for (const _ of numbers(55)) await ingest("feed", [ci("a", "a")]);
    await tab.follow("Sources");
    assert.match(await state(), /^feed ok just now/);
    await tab.follow("Failed and partial runs");
    assert.match((await tab.rows("Runs")).at(-1), /feed failed the API answered 401$/);
    await open("runs?layer=feed");
    await tab.press("Show more");
    await tab.page.getByText("58 of 58").waitFor();

    const observedAt = new Date(Date.now() - 3.5 * 86_400_000).toISOString();
    await ingest("agents", [ci("c", "c")], [], { scope: { attribute: "__name" }, observedAt });
    await open("sources");
    const agents = (await tab.rows("Sources")).find((row) => row.startsWith("agents"));
    assert.match(agents, /^agents silent Overdue, longest first: c\./);
  });

  test("the cause of an integration's failure is in sight", async (context) => {
    const folder = await mkdtemp(`${tmpdir()}/integrations-`);
    context.after(() => rm(folder, { recursive: true }));
    const fetchEntities = {
      file: { path: `${"a-long-way/".repeat(20)}racks.csv` },
      entity: { type: "rack", key: "id" },
    };
    await writeFile(`${folder}/racks.yaml`, JSON.stringify({ id: "racks", steps: [{ id: "racks", fetchEntities }] }));
    const { tab, open, graphql } = await startScene(context, setting, { flags: ["--integrations", folder] });
    await graphql('mutation { runIntegration(id: "racks", wait: true) { id } }');
    await open("integrations");
    assert.match(await tab.text(".cause"), /there is no such file$/);
    await tab.unfold("1 step");
    await tab.audit("failed-integration");
  });

  test("each figure of health opens its rows, with their sources and ages", async (context) => {
    const { tab, open, ingest } = await startScene(context, setting);
    const observedAt = new Date(Date.now() - 30.5 * 86_400_000).toISOString();
    await ingest("old", [ci("relic", "relic", { _class: "Host" })], [], { observedAt });
    await open("health");
    await tab.follow("1 stale");
    assert.match((await tab.rows("Findings")).join("\n"), /^relic Host stale .* old 30 days ago$/);

    for (const column of ["that lack ownerName", "whose layers differ on os"]) {
      await tab.follow("Health");
      const figure = tab.page.getByRole("group", { name: "Fields of Host" }).getByRole("link", { name: column });
      const count = Number(await figure.first().innerText());
      await tab.activate(figure);
      assert.equal(await tab.text("h1"), `Host: CIs ${column}`);
      assert.equal((await tab.rows("CIs")).length, count);
    }
    assert.match((await tab.rows("CIs"))[0], /overrides .* demo_hypervisor just now/);

    await tab.follow("Health");
    await tab.activate(tab.page.getByRole("link", { name: "findings in ownerName" }));
    assert.equal(await tab.text("h1"), "Findings of Host, in ownerName");
    await tab.follow("web-1");
    assert.deepEqual(await tab.rows("Findings"), ["Host.ownerName required It has no value."]);
  });
});
