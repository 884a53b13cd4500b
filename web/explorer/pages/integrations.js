// The server's integrations, and the steps of their runs.

import { ask } from "../core/api.js";
import { counted, html, note, pageTitle } from "../core/dom.js";
import { EMPTY_PAGE, list, pagedList } from "../core/list.js";
import { presentNote } from "../parts/header.js";
import { changesetLink, layerTag, status, time } from "../parts/links.js";

/** @import { Query } from "../core/api.js" */
/** @import { Paging } from "../core/list.js" */
/** @import { Page } from "../core/server.js" */
/** @import * as Api from "../../test/generated/explorer.js" */

/** @type {Query<Api.IntegrationsQuery>} */
const INTEGRATIONS = /* GraphQL */ `query Integrations { integrations { id layerID nextRunAt } }`;

/** @type {Query<Api.IntegrationRunsQuery>} */
const RUNS = /* GraphQL */ `query IntegrationRuns($id: ID!, $first: Int!, $after: String) {
  integration(id: $id) { runs(first: $first, after: $after) {
    totalCount pageInfo { hasNextPage endCursor }
    nodes { status startedAt error changeset { id } steps { ...Step } }
  } }
}
fragment Step on StepResult { step status requests entities relationships seconds error }`;

/** @type {Page} */
export async function integrationsPage(_, { caller }) {
  const { integrations } = await ask(INTEGRATIONS);
  const sections = integrations.flatMap(({ id, layerID, nextRunAt }) => [
    html("h2", {}, id, " ", layerTag({ id: layerID })),
    note(nextRunAt ? ["Next run: ", time(nextRunAt)] : "It has no schedule."),
    runs(id),
  ]);
  const none = caller.isAdmin
    ? note("This server has none. It loads them with --integrations DIR.")
    : note("None of this server's integrations, if it has any, writes a layer that you may read.");
  return [pageTitle("Integrations"), presentNote(), sections.length ? sections : none];
}

/** @param {string} id */
function runs(id) {
  return pagedList(
    async (/** @type {Paging} */ page) => {
      const { integration } = await ask(RUNS, { id, ...page });
      return integration?.runs ?? EMPTY_PAGE;
    },
    {
      name: `Runs of ${id}`,
      columns: [
        { heading: "Started", cell: (run) => time(run.startedAt) },
        { heading: "Status", cell: (run) => status(run.status) },
        { heading: "Changeset", cell: (run) => run.changeset && changesetLink(run.changeset) },
        { heading: "Steps", cell: (run) => [...causes(run), steps(run.steps)] },
      ],
      empty: "It has not run yet.",
    },
  );
}

/**
 * They stand above the steps' figures, where they have room.
 * @param {{error?: string | null, steps: Api.StepFragment[]}} run
 */
function causes({ error, steps }) {
  const ofSteps = steps.flatMap(({ step, error: own }) => (own && !error?.includes(own) ? `${step}: ${own}` : []));
  return [error, ...ofSteps].map((text) => text && html("p", { class: "cause" }, text));
}

/** @param {Api.StepFragment[]} results */
function steps(results) {
  const failed = results.filter((result) => result.status === "FAILURE").length;
  const table = list("Steps", results, [
    { heading: "Step", cell: (it) => it.step },
    { heading: "Status", cell: (it) => status(it.status) },
    { heading: "Requests", cell: (it) => it.requests },
    { heading: "Entities", cell: (it) => it.entities },
    { heading: "Relationships", cell: (it) => it.relationships },
    { heading: "Seconds", cell: (it) => it.seconds },
  ]);
  const summary = html("summary", {}, counted(results.length, "step"), failed > 0 && `, ${failed} failed`);
  return html("details", {}, summary, table);
}
