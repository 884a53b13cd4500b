// Looks things up in the explorer.

import assert from "node:assert/strict";
import { test } from "node:test";
import { holdsItsEnd } from "../explorer/parts/dependence.js";
import { distinctLabels, shorten } from "../explorer/parts/text.js";
import { inEachSetting } from "./browser.js";
import { ci, numbers, startScene } from "./scene.js";

const FAMILY = "👩‍👩‍👧‍👦";

test("shortened names keep their characters whole, and still differ", () => {
  assert.equal(shorten(FAMILY.repeat(5), 3), `${FAMILY}${FAMILY}…`);
  const names = ["datacenter-west-rack-01-top", "datacenter-west-rack-02-top", "eth0", "eth0"];
  assert.deepEqual(distinctLabels(names, 18), ["datac…-rack-01-top", "datac…-rack-02-top", "eth0", "eth0 (2)"]);
});

test("a predicate's words tell which end depends on the other", () => {
  const holding = ["has", "has_port", "ansible.has_interface", "runs", "runs_instance", "hosts_vm"];
  assert.deepEqual([...holding, "runs_on", "runs_in_pod", "uses", "phase_of"].filter(holdsItsEnd), holding);
});

inEachSetting("the explorer reads", (setting) => {
  test("the view follows every link and search, and a changeset leads to both of its sides", async (context) => {
    const { tab, open } = await startScene(context, setting);
    await open("");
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

    await tab.unfold("Columns, groups and sums");
    await tab.type("groupBy", "hypervisor.name");
    await tab.type("sum", "ramMB");
    await tab.press("Apply");
    const groups = csvRows(await exported("where=ramMB>=8192&groupBy=hypervisor.name&sum=ramMB"));
    assert.deepEqual(
      await tab.rows("CIs"),
      groups.map((row) => `${row.replace(/^,/, "none,").replaceAll(",", " ")} CIs with this value`),
    );
    const [name, count, sum] = groups[0].split(",");
    await tab.activate(tab.page.getByRole("row", { name }).getByRole("link"));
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

  test("hits are told apart, and CIs keep their names", async (context) => {
    const { tab, open, ingest, idOf } = await startScene(context, setting);
    const switches = ["north", "south"].flatMap((it) => [ci(it, it), ci(`${it}-port`, "ge-0", { _type: "port" })]);
    const links = ["north", "south"].map((it) => [it, "has_port", `${it}-port`]);
    await ingest("network", [...switches, ci("old", "retired")], links);
    const retired = await idOf("retired");
    await ingest("network", switches, links);
    await ingest("notes", [ci("north", null, { note: "noisy fan" })], [], { readLayers: ["network"] });

    await open("search?text=ge-0");
    assert.deepEqual(await tab.rows("Hits"), ["ge-0 port north name: ge-0", "ge-0 port south name: ge-0"]);
    await tab.search("FAN  noisy");
    assert.deepEqual(await tab.page.locator("mark").allInnerTexts(), ["fan", "noisy"]);
    await tab.search("ge-0 noisy");
    assert.ok((await tab.rows("Hits")).includes("ge-0 port north name: ge-0"));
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
    const labels = await tab.page.locator("svg a .label").allTextContents();
    assert.equal(new Set(labels).size, 11);
    await tab.follow("291 more");
    assert.match(await tab.text(), /50 of 301/);

    await open(`ci?id=${await idOf("switch")}`);
    await tab.follow("Impact");
    assert.match(await tab.text(), /50 of 302/);
    await tab.page.getByText("in “A has_port B”, B depends on the other").waitFor();
    assert.deepEqual(await tab.rows("What it depends on"), ["ups 1 switch powered_by ups"]);
    assert.ok((await tab.page.locator("svg a .label").allTextContents()).includes("app"));
    await tab.page.getByRole("link", { name: "297 more" }).waitFor();
    await tab.type("Depth", "1");
    await tab.unfold("What each relation means");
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
    await open("");
    const agents = (await tab.rows("Sources")).find((row) => row.startsWith("agents"));
    assert.match(agents, /^agents silent Overdue, longest first: c\./);
  });

  test("health leads to findings, and a CI shows its own", async (context) => {
    const { tab, open } = await startScene(context, setting);
    await open("health");
    await tab.activate(tab.page.getByRole("row", { name: /^ownerName/ }).getByRole("link"));
    assert.equal(await tab.text("h1"), "Findings of Host, in ownerName");
    await tab.follow("web-1");
    assert.deepEqual(await tab.rows("Findings of Host"), ["web-1 Host.ownerName required It has no value."]);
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
