// How each source is doing.

import { address, view } from "../core/address.js";
import { ask } from "../core/api.js";
import { html } from "../core/dom.js";
import { age, status } from "./links.js";

/** @import { Query } from "../core/api.js" */
/** @import * as Api from "../../test/generated/explorer.js" */

/** @typedef {Api.RunsQuery["ingestRuns"]["nodes"][number]} Run */
/** @typedef {Api.SourcesQuery["layers"][number] & {recent: Run[]}} Source */

/** @type {Query<Api.SourcesQuery>} */
const SOURCES = /* GraphQL */ `query Sources { layers {
  id description priority manual ciCount openIssueCount lastSuccessAt silent silentScopes(first: 5) { label } expiryError
  latestRun { status startedAt error } latestChangeset { id }
} }`;

/** @type {Query<Api.RunsQuery>} */
export const RUNS = /* GraphQL */ `query Runs($layers: [ID!], $onlyFaulty: Boolean! = false, $first: Int!, $after: String) {
  ingestRuns(layers: $layers, onlyFaulty: $onlyFaulty, first: $first, after: $after) {
    totalCount pageInfo { hasNextPage endCursor }
    nodes { layer { id } status startedAt error changeset { id } }
  }
}`;

/** The view's layers, each with its last runs. */
export async function loadSources() {
  const { layers } = await ask(SOURCES);
  const chosen = layers.filter((layer) => view().layers?.includes(layer.id) ?? true);
  return Promise.all(chosen.map(async (layer) => ({ ...layer, recent: await recentRuns(layer.id) })));
}

/** @param {Source} source */
export function needsAttention({ manual, recent, silent, expiryError }) {
  return !manual && (silent || Boolean(expiryError) || recent.some((run) => run.error));
}

/** @param {Source} source */
export function sourceState(source) {
  return [state(source), refusedExpiry(source)].flat();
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
