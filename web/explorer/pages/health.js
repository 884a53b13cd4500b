// How complete each kind is, and what breaks its rules.

import { address, view } from "../core/address.js";
import { ask } from "../core/api.js";
import { html, note } from "../core/dom.js";
import { list, pagedList } from "../core/list.js";
import { ciLink, layerTag, status } from "../parts/links.js";

/** @import { Query } from "../core/api.js" */
/** @import { Paging } from "../core/list.js" */
/** @import { Page } from "../core/server.js" */
/** @import * as Api from "../../test/generated/explorer.js" */

/** @type {Query<Api.HealthQuery>} */
const HEALTH = /* GraphQL */ `query Health($layers: [ID!], $asOf: AsOf) {
  health(layers: $layers, asOf: $asOf) { kind count stale findings fields { name filled agreed disputed findings } }
  waitingRegroupings
}`;

/** @type {Query<Api.FindingsQuery>} */
const FINDINGS = /* GraphQL */ `query Findings(
  $kind: String, $field: String, $ci: ID, $layers: [ID!], $asOf: AsOf, $first: Int!, $after: String
) {
  findings(kind: $kind, field: $field, ci: $ci, layers: $layers, asOf: $asOf, first: $first, after: $after) {
    totalCount pageInfo { hasNextPage endCursor }
    nodes { ci { id name } kind field rule layer { id } message }
  }
}`;

/** @type {Page} */
export async function healthPage() {
  const { health, waitingRegroupings: waiting } = await ask(HEALTH, view());
  const none = note("No kind is saved. The command “stratigraph kind draft” proposes some.");
  const cis = waiting === 1 ? "1 CI" : `${waiting} CIs`;
  const regroupings = Boolean(waiting) && note(`The command “stratigraph reconcile” would regroup ${cis}.`);
  return [html("h1", {}, "Health"), regroupings, health.length ? health.flatMap(kindHealth) : none];
}

/** @param {Api.HealthQuery["health"][number]} health */
function kindHealth({ kind, count, stale, findings, fields }) {
  const summary = html(
    "p",
    {},
    html("a", { href: address("table", { kind }) }, count, count === 1 ? " CI" : " CIs"),
    typeof stale === "number" && [", ", stale, " stale"],
    ", ",
    html("a", { href: address("findings", { kind }) }, findings, findings === 1 ? " finding" : " findings"),
  );
  const table = list(`Fields of ${kind}`, fields, [
    { heading: "Field", cell: (field) => field.name },
    { heading: "Filled", cell: (field) => share(field.filled, count) },
    { heading: "Layers agree", cell: (field) => field.agreed },
    { heading: "Layers differ", cell: (field) => field.disputed },
    {
      heading: "Findings",
      cell: (it) => it.findings && html("a", { href: address("findings", { kind, field: it.name }) }, it.findings),
    },
  ]);
  return [html("h2", {}, kind), summary, table];
}

/**
 * It rounds down, so that only a complete field shows 100%.
 * @param {number} part
 * @param {number} all
 */
function share(part, all) {
  const bar = html("meter", { value: part, max: all, "aria-hidden": "true" });
  return all > 0 && [bar, ` ${Math.floor((100 * part) / all)}%`];
}

/** @type {Page} */
export async function findingsPage(parameters) {
  const kind = parameters.get("kind");
  const field = parameters.get("field");
  return [html("h1", {}, "Findings", kind && ` of ${kind}`, field && `, in ${field}`), findingList({ kind, field })];
}

/** @param {{kind: string | null, field?: string | null, ci?: string}} filter */
export function findingList(filter) {
  return pagedList(
    async (/** @type {Paging} */ page) => (await ask(FINDINGS, { ...filter, ...view(), ...page })).findings,
    {
      name: `Findings of ${filter.kind ?? "all kinds"}`,
      columns: [
        { heading: "CI", cell: ({ ci }) => ciLink(ci.id, ci.name) },
        { heading: "Field", cell: ({ kind, field }) => (field ? `${kind}.${field}` : kind) },
        { heading: "Rule", cell: ({ rule }) => status(rule) },
        { heading: "Finding", cell: ({ message }) => html("div", { class: "cause" }, message) },
        { heading: "Layer", cell: ({ layer }) => layer && layerTag(layer) },
      ],
      empty: "It has no findings.",
    },
  );
}
