// Each layer's state, and its runs.

import { address, changedAddress, view } from "../core/address.js";
import { ask } from "../core/api.js";
import { html, note, pageTitle } from "../core/dom.js";
import { list, pagedList } from "../core/list.js";
import { rights } from "../core/server.js";
import { presentNote } from "../parts/header.js";
import { action, age, changesetLink, layerTag, mainAction, status, time } from "../parts/links.js";
import { loadSources, RUNS, sourceState } from "../parts/source-state.js";

/** @import { Paging } from "../core/list.js" */
/** @import { Page } from "../core/server.js" */

/** @type {Page} */
export async function sourcesPage(_, server) {
  const sources = await loadSources();
  const table = list("Sources", sources, [
    { heading: "Layer", cell: (it) => [layerTag(it), html("div", { class: "muted" }, it.description)] },
    { heading: "State", cell: sourceState },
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
    pageTitle(
      "Sources",
      action("Failed and partial runs", address("runs", { only: "faulty" })),
      rights(server).mayUpload && mainAction("Upload a table", address("upload")),
    ),
    note(
      sources.length ? "Each source has a layer. Where layers differ, the higher one wins." : "There is no layer yet.",
    ),
    presentNote(),
    sources.length > 0 && table,
  ];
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
  return [pageTitle(title, other), presentNote(), runs];
}
