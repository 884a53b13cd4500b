// Each layer's state, and its runs.

import { address, changedAddress, view } from "../core/address.js";
import { ask } from "../core/api.js";
import { html, note } from "../core/dom.js";
import { list, pagedList } from "../core/list.js";
import { rights } from "../core/server.js";
import { presentNote } from "../parts/header.js";
import { action, age, changesetLink, layerTag, status, time } from "../parts/links.js";

/** @import { Query } from "../core/api.js" */
/** @import { Paging } from "../core/list.js" */
/** @import { Page } from "../core/server.js" */
/** @import * as Api from "../../test/generated/explorer.js" */

/** @typedef {Api.RunsQuery["ingestRuns"]["nodes"][number]} Run */
/** @typedef {Api.SourcesQuery["layers"][number] & {recent: Run[]}} Source */

/** @type {Query<Api.SourcesQuery>} */
const SOURCES = /* GraphQL */ `query Sources { layers {
  id description priority manual ciCount openIssueCount lastSuccessAt silent silentScopes(first: 5) { label } expiryError
  latestRun { status startedAt error } latestChangeset { id }
} }`;

/** @type {Query<Api.RunsQuery>} */
const RUNS = /* GraphQL */ `query Runs($layers: [ID!], $onlyFaulty: Boolean! = false, $first: Int!, $after: String) {
  ingestRuns(layers: $layers, onlyFaulty: $onlyFaulty, first: $first, after: $after) {
    totalCount pageInfo { hasNextPage endCursor }
    nodes { layer { id } status startedAt error changeset { id } }
  }
}`;

/** @type {Page} */
export async function sourcesPage(_, server) {
  const { layers } = await ask(SOURCES);
  const chosen = layers.filter((layer) => view().layers?.includes(layer.id) ?? true);
  const sources = await Promise.all(chosen.map(async (layer) => ({ ...layer, recent: await recentRuns(layer.id) })));
  const table = list("Sources", sources, [
    { heading: "Layer", cell: (it) => [layerTag(it), html("div", { class: "muted" }, it.description)] },
    { heading: "State", cell: (it) => [state(it), refusedExpiry(it)].flat() },
    { heading: "Last success", cell: (it) => !it.manual && (it.lastSuccessAt ? age(it.lastSuccessAt) : "never") },
    { heading: "Priority", cell: (it) => it.priority },
    { heading: "CIs", cell: (it) => it.ciCount },
    {
      heading: "Open issues",
      cell: (it) => it.openIssueCount && html("a", { href: address("issues", { layer: it.id }) }, it.openIssueCount),
    },
    { heading: "Last changeset", cell: (it) => it.latestChangeset && changesetLink(it.latestChangeset) },
    { heading: "Runs", cell: (it) => it.latestRun && html("a", { href: address("runs", { layer: it.id }) }, "Runs") },
  ]);
  return [
    html("h1", {}, "Sources"),
    note(
      layers.length ? "Each source has a layer. Where layers differ, the higher one wins." : "There is no layer yet.",
    ),
    presentNote(),
    html(
      "div",
      { class: "bar" },
      action("Failed and partial runs", address("runs", { only: "faulty" })),
      rights(server).mayUpload && action("Upload a table", address("upload")),
    ),
    layers.length > 0 && table,
  ];
}

/** @param {string} layer */
async function recentRuns(layer) {
  return (await ask(RUNS, { layers: [layer], first: 10 })).ingestRuns.nodes;
}

/** @param {Source} source */
function refusedExpiry({ expiryError }) {
  return expiryError && html("div", { class: "cause" }, `Its expiry was refused: ${expiryError}`);
}

/** @param {Source} source */
function state({ id, manual, latestRun, recent, silent, silentScopes }) {
  if (manual) return "manual";
  if (!latestRun) return "no run yet";
  if (latestRun.error) {
    return [status(latestRun.status), " ", age(latestRun.startedAt), html("div", { class: "cause" }, latestRun.error)];
  }
  if (silent) {
    const labels = silentScopes.map(({ label }) => label).join(", ");
    const text = labels ? `Overdue, longest first: ${labels}.` : "Its next run is overdue.";
    return [status("SILENT"), html("div", { class: "muted" }, text)];
  }
  // A patch, or another scope, may succeed while the rest of the source still fails.
  const faulty = recent.filter((run) => run.error).length;
  if (faulty === 0) return status("OK");
  const text = `${faulty} of its last ${recent.length} runs failed or were partial`;
  return [status("MIXED"), html("div", {}, html("a", { href: address("runs", { layer: id, only: "faulty" }) }, text))];
}

/** @type {Page} */
export async function runsPage(parameters) {
  const onlyFaulty = parameters.get("only") === "faulty";
  const runs = pagedList(
    async (/** @type {Paging} */ page) => (await ask(RUNS, { layers: view().layers, onlyFaulty, ...page })).ingestRuns,
    {
      name: "Runs",
      columns: [
        { heading: "Started", cell: (run) => time(run.startedAt) },
        { heading: "Layer", cell: (run) => layerTag(run.layer) },
        { heading: "Status", cell: (run) => status(run.status) },
        { heading: "Changeset", cell: (run) => run.changeset && changesetLink(run.changeset) },
        { heading: "Cause", cell: (run) => run.error && html("div", { class: "cause" }, run.error) },
      ],
    },
  );
  const other = onlyFaulty
    ? action("All runs", changedAddress({ only: null }))
    : action("Only failed and partial runs", changedAddress({ only: "faulty" }));
  const title = onlyFaulty ? "Failed and partial runs" : "Runs";
  return [html("h1", {}, title), presentNote(), html("div", { class: "bar" }, other), runs];
}
