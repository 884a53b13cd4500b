// Drives Chromium and Firefox with the keyboard alone. SCREENSHOTS names a folder for pictures of the pages.

import assert from "node:assert/strict";
import { execSync } from "node:child_process";
import { describe } from "node:test";
import axe from "axe-core";
import { chromium, firefox } from "playwright-core";

const locate = (...names) =>
  execSync(names.map((name) => `command -v ${name}`).join(" || "), { encoding: "utf8" }).trim();

const BROWSERS = {
  Chromium: () =>
    chromium.launch({ executablePath: locate("chromium", "google-chrome"), args: ["--disable-gpu", "--disable-quic"] }),
  // This channel speaks WebDriver BiDi, and so takes a Firefox as it is installed.
  Firefox: () => firefox.launch({ channel: "moz-firefox", executablePath: locate("firefox-esr", "firefox") }),
};

/**
 * Declares a suite for each browser. If STRATIGRAPH_TEST_POSTGRES names a server, Chromium uses that and Firefox SQLite.
 * With EXPLORER_ALL_SETTINGS, each browser uses both, which takes twice as long.
 */
export function inEachSetting(title, declare) {
  const other = process.env.STRATIGRAPH_TEST_POSTGRES ? "PostgreSQL" : "SQLite";
  const settings = [
    { browser: "Chromium", database: other },
    { browser: "Firefox", database: "SQLite" },
  ];
  if (process.env.EXPLORER_ALL_SETTINGS && other !== "SQLite") {
    settings.push({ browser: "Chromium", database: "SQLite" }, { browser: "Firefox", database: other });
  }
  for (const setting of settings) {
    describe(`${title}, in ${setting.browser} on ${setting.database}`, () => declare(setting));
  }
}

/** A tab that fails its test on any uncaught error or dialog. */
export async function openTab(context, browserName) {
  const browser = await BROWSERS[browserName]();
  const faults = [];
  context.after(() => browser.close().then(() => assert.deepEqual(faults, [])));
  const page = await browser.newPage({ viewport: { width: 1280, height: 800 } });
  page.setDefaultTimeout(Number(process.env.BROWSER_TIMEOUT_MS ?? 60_000));
  page.on("pageerror", (error) => faults.push(error.message));
  page.on("dialog", (dialog) => dialog.dismiss(faults.push("a dialog")));
  return new Tab(page);
}

class Tab {
  constructor(page) {
    this.page = page;
    this.main = page.locator("main");
  }

  async open(url) {
    await this.page.goto("about:blank");
    await this.page.goto(url);
    await this.settled();
  }

  async settled() {
    // A key's hashchange comes a moment after the key.
    await this.page.evaluate(() => new Promise((resolve) => setTimeout(resolve, 30)));
    await this.page.locator("main[aria-busy=false]:not(:has(.loading))").waitFor();
  }

  /** Presses Tab until the element has the focus. */
  async reach(locator) {
    const element = await locator.first().elementHandle();
    for (let presses = 0; presses < 400; presses += 1) {
      const key = await element.evaluate((target) => {
        if (target === document.activeElement) return null;
        const isAbove = document.activeElement.compareDocumentPosition(target) & Node.DOCUMENT_POSITION_PRECEDING;
        return isAbove ? "Shift+Tab" : "Tab";
      });
      if (!key) return;
      await this.page.keyboard.press(key);
    }
    assert.fail(`the keyboard does not reach ${locator}`);
  }

  async activate(locator) {
    await this.reach(locator);
    await this.page.keyboard.press("Enter");
    await this.settled();
  }

  follow(name) {
    return this.activate(this.page.getByRole("link", { name, exact: true }));
  }

  press(name) {
    return this.activate(this.page.getByRole("button", { name, exact: true }));
  }

  unfold(text) {
    return this.activate(this.page.locator("summary", { hasText: text }));
  }

  /** Types into a field. In a list of choices, that picks the one which starts so. */
  async type(name, text) {
    await this.reach(this.page.locator(`[name="${name}"]`));
    await this.page.evaluate(() => document.activeElement.select?.());
    await this.page.keyboard.type(text);
  }

  /** Picks a name that follows relations. Each step brings up the list for the next. */
  async pickPath(name, path) {
    for (const [position, step] of path.split(".").entries()) {
      await this.reach(this.page.locator(`[name="${name}"]`).nth(position));
      await this.page.keyboard.type(step);
    }
  }

  /** Finds a CI for a relation, and chooses it. */
  async pick(relation, name) {
    await this.type(`find.${relation}`, name);
    await this.page.keyboard.press("Enter");
    await this.press(name);
  }

  async tick(label) {
    await this.reach(this.page.getByRole("checkbox", { name: label, exact: true }));
    await this.page.keyboard.press("Space");
  }

  async search(text) {
    await this.reach(this.page.getByRole("searchbox"));
    await this.page.evaluate(() => document.activeElement.select());
    await this.page.keyboard.type(text);
    await this.page.keyboard.press("Enter");
    await this.settled();
  }

  async text(selector = "main") {
    return (await this.page.locator(selector).first().innerText()).replace(/\s+/g, " ").trim();
  }

  /** The text of each row of a list. */
  async rows(list) {
    const rows = await this.page.locator(`.card[aria-label="${list}"] > table > tbody > tr`).allInnerTexts();
    return rows.map((row) => row.replace(/\s+/g, " ").trim());
  }

  /** How far down the page an element starts. */
  top(locator) {
    return locator.first().evaluate((element) => element.getBoundingClientRect().top + scrollY);
  }

  /** Checks the page against WCAG 2.2 AA, and that nothing is off the screen. */
  async audit(name) {
    // Further down, axe would take a control that is half under the header for too small.
    await this.page.evaluate(() => scrollTo(0, 0));
    if (process.env.SCREENSHOTS)
      await this.page.screenshot({ path: `${process.env.SCREENSHOTS}/${name}.png`, fullPage: true });
    if (await this.page.evaluate(() => !window.axe)) await this.page.evaluate(`${axe.source}; null`);
    const violations = await this.page.evaluate(async () => {
      const { violations } = await window.axe.run({
        runOnly: ["wcag2a", "wcag2aa", "wcag21a", "wcag21aa", "wcag22aa"],
      });
      return violations.map(({ id, nodes }) => `${id}: ${nodes[0].html}`);
    });
    assert.deepEqual(violations, [], name);
    const overflow = await this.page.evaluate(() => document.documentElement.scrollWidth - innerWidth);
    assert.ok(overflow <= 0, `${name} is ${overflow} pixels too wide`);
    // Only a picture and a table of CIs may have more than there is room for.
    const lists = this.page.locator(".card:not(:has(.picture, th > *))");
    const clipped = await lists.evaluateAll((all) =>
      all.filter((list) => list.scrollWidth > list.clientWidth).map((list) => list.ariaLabel),
    );
    assert.deepEqual(clipped, [], `${name} has lists that are cut off`);
  }
}
