// The overview: what needs attention, how much there is, and the answers to the saved questions.

import { address, view } from "../core/address.js";
import { ask } from "../core/api.js";
import { counted, html, note, pageTitle, panel } from "../core/dom.js";
import { loading } from "../core/load.js";
import { rights } from "../core/server.js";
import { action, figure, layerTag } from "../parts/links.js";
import { loadSources, needsAttention, sourceState } from "../parts/source-state.js";
import { chart } from "../tables/charts.js";
import { isGrouped, savedQuestions, totalsOf } from "../tables/table.js";

/** @import { Query } from "../core/api.js" */
/** @import { Page, Server } from "../core/server.js" */
/** @import { Table } from "../tables/table.js" */
/** @import { KindCountQuery } from "../../test/generated/explorer.js" */

/** @type {Query<KindCountQuery>} */
const KIND_COUNT = /* GraphQL */ `query KindCount($kind: String, $layers: [ID!], $asOf: AsOf) {
  table(input: { kind: $kind, fields: ["ciID"] }, layers: $layers, asOf: $asOf, first: 0) { rows { totalCount } }
}`;

const MOST_BARS = 8;

/** @type {Page} */
export async function homePage(_, server) {
  if (server.layers.length === 0) return [pageTitle("Home"), nothingYet(server)];
  const questions = await savedQuestions();
  const numbers = questions.filter(({ table }) => !isGrouped(table));
  const charts = questions.filter(({ table }) => isGrouped(table));
  const howToSave = server.caller.isAdmin
    ? ["Open a table under ", html("a", { href: address("table") }, "CIs"), ", and save it as a question."]
    : "The admin can save any table as one.";
  return [
    pageTitle("Home"),
    questions.length === 0 && note("The answers to saved questions stand here, and there is none yet. ", howToSave),
    numbers.length > 0 && html("div", { class: "tiles" }, numbers.map(numberTile)),
    html(
      "div",
      { class: "board" },
      charts.map(chartPanel),
      panel("Sources", loading(sources)),
      server.kinds.length > 0 &&
        panel(
          "Inventory",
          loading(() => inventory(server)),
        ),
    ),
  ];
}

/** @param {{name: string, title: string, table: Table}} question */
function numberTile({ name, title, table }) {
  const href = address("table", { question: name });
  return loading(async () => {
    const { count, sums } = await totalsOf(table).catch((error) => {
      error.message = `${title}: ${error.message}`;
      throw error;
    });
    const [sum] = sums;
    const unit = sum && html("span", { class: "muted" }, ` Sum of ${sum.name} in ${counted(count, "CI")}: ${sum.text}`);
    const amount = html("strong", {}, sum ? rounded(sum.text) : count);
    return [html("a", { class: "figure", href }, amount, " ", title, unit)];
  });
}

/** @param {{name: string, title: string, table: Table}} question */
function chartPanel({ name, title, table }) {
  const heading = html("a", { href: address("table", { question: name }) }, title);
  return panel(
    heading,
    loading(() => chart(table, MOST_BARS)),
  );
}

/** @param {string} sum */
function rounded(sum) {
  if (Number.isNaN(Number(sum))) return sum;
  const notation = Math.abs(Number(sum)) < 1e15 ? "compact" : "scientific";
  return Number(sum).toLocaleString([], { notation, maximumSignificantDigits: 3 });
}

async function sources() {
  const all = (await loadSources()).filter((source) => !source.manual);
  const troubled = all.filter((source) => needsAttention(source) || source.openIssueCount > 0);
  const lines = troubled.map((source) => {
    const issues = html(
      "a",
      { href: address("issues", { layer: source.id }) },
      counted(source.openIssueCount, "open issue"),
    );
    const state = html(
      "div",
      {},
      needsAttention(source) && sourceState(source),
      " ",
      source.openIssueCount > 0 && issues,
    );
    return html("li", {}, html("div", {}, layerTag(source)), state);
  });
  const verdict = troubled.length
    ? `${troubled.length} of ${counted(all.length, "source")} may need attention.`
    : "No source needs attention.";
  return [
    html("p", {}, verdict, view().asOf && " That is so now, whatever time the view has."),
    lines.length > 0 && html("ul", { class: "entries" }, lines),
    html("div", { class: "bar" }, action("All sources", address("sources"))),
  ];
}

/** @param {Server} server */
async function inventory({ kinds }) {
  const figures = [];
  // One at a time, so that many kinds leave room for the questions.
  for (const { name: kind } of kinds) {
    const { totalCount } = (await ask(KIND_COUNT, { kind, ...view() })).table.rows;
    if (totalCount > 0) figures.push(figure(totalCount, kind, address("table", { kind })));
  }
  return [figures.length ? html("div", { class: "tiles small" }, figures) : note("No CI is of any kind.")];
}

/** @param {Server} server */
function nothingYet(server) {
  if (!server.caller.isAdmin)
    return panel("Nothing to see", note("You may read no layer. The admin can give you that right."));
  return panel(
    "No source has sent anything yet",
    note("Upload a spreadsheet here, or run a connector on the command line. “stratigraph connectors” lists them."),
    html("div", { class: "bar" }, rights(server).mayUpload && action("Upload a table", address("upload"))),
  );
}
