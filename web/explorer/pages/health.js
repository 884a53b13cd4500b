// How complete each kind is, and what breaks its rules. Each figure leads to its CIs.

import { address, view } from "../core/address.js";
import { ask } from "../core/api.js";
import { counted, html, note, pageTitle, warning } from "../core/dom.js";
import { list, pagedList } from "../core/list.js";
import { FIELD, fieldOrigin, fieldValue } from "../parts/attributes.js";
import { ciLink, figure, layerTag, sourceAges, status } from "../parts/links.js";

/** @import { Query } from "../core/api.js" */
/** @import { Column, Paging } from "../core/list.js" */
/** @import { Page } from "../core/server.js" */
/** @import * as Api from "../../test/generated/explorer.js" */

/** @type {Query<Api.HealthQuery>} */
const HEALTH = /* GraphQL */ `query Health($layers: [ID!], $asOf: AsOf) {
  health(layers: $layers, asOf: $asOf) { kind count stale findings fields { name filled agreed disputed findings } }
  waitingRegroupings
}`;

/** @type {Query<Api.FindingsQuery>} */
const FINDINGS = /* GraphQL */ `query Findings(
  $kind: String, $field: String, $ci: ID, $rule: Rule, $layers: [ID!], $asOf: AsOf, $first: Int!, $after: String
) {
  findings(
    kind: $kind, field: $field, ci: $ci, rule: $rule, layers: $layers, asOf: $asOf, first: $first, after: $after
  ) {
    totalCount pageInfo { hasNextPage endCursor }
    nodes { ci { id name sources { layer { id } lastSeen } } kind field rule layer { id } message }
  }
}`;

/** @type {Query<Api.StandingQuery>} */
const STANDING = /* GraphQL */ `query Standing(
  $kind: String!, $field: String!, $standing: Standing!, $layers: [ID!], $asOf: AsOf, $first: Int!, $after: String
) {
  healthCIs(kind: $kind, field: $field, standing: $standing, layers: $layers, asOf: $asOf, first: $first, after: $after) {
    totalCount pageInfo { hasNextPage endCursor }
    nodes { ci { id name sources { layer { id } lastSeen } } field { ...Field } }
  }
} ${FIELD}`;

/** @type {Record<string, string | undefined>} */
const STANDINGS = {
  FILLED: "that have",
  MISSING: "that lack",
  AGREED: "whose layers agree on",
  DISPUTED: "whose layers differ on",
};

/** @type {Page} */
export async function healthPage() {
  const { health, waitingRegroupings: waiting } = await ask(HEALTH, view());
  const none = note("No kind is saved. The command “stratigraph kind save --standard” saves some.");
  const regroupings = waiting
    ? note(`Reconciling would regroup ${counted(waiting, "CI")}. The admin does that under “Needs a hand”.`)
    : null;
  return [pageTitle("Health"), pastWarning(), regroupings, health.length ? health.flatMap(kindHealth) : none];
}

function pastWarning() {
  const cause = "Only the last time that a source saw a CI is kept, so nothing counts as stale in the past.";
  return view().asOf && warning(`${cause} There may have been more findings then.`);
}

/** @param {Api.HealthQuery["health"][number]} health */
function kindHealth({ kind, count, stale, findings, fields }) {
  const figures = html(
    "div",
    { class: "tiles small" },
    figure(count, count === 1 ? "CI" : "CIs", address("table", { kind })),
    figure(findings, findings === 1 ? "finding" : "findings", address("findings", { kind })),
    typeof stale === "number" && figure(stale, "stale", address("findings", { kind, rule: "STALE" })),
  );
  /**
   * @param {string} field
   * @param {string} standing
   * @param {number} amount
   */
  const rows = (field, standing, amount, text = amount.toLocaleString()) => {
    const label = `${text}: CIs ${STANDINGS[standing]} ${field}`;
    return amount > 0
      ? html("a", { href: address("standing", { kind, field, standing }), "aria-label": label }, text)
      : html("span", { class: "muted" }, text);
  };
  const table = list(`Fields of ${kind}`, fields, [
    { heading: "Field", cell: (it) => it.name },
    {
      heading: "Filled",
      // It rounds down, so that only a complete field shows 100%.
      cell: (it) => [
        meter(it.filled / count),
        " ",
        rows(it.name, "FILLED", it.filled, `${Math.floor((100 * it.filled) / count)}%`),
      ],
    },
    { heading: "Missing", cell: (it) => rows(it.name, "MISSING", count - it.filled) },
    { heading: "Layers agree", cell: (it) => rows(it.name, "AGREED", it.agreed) },
    { heading: "Layers differ", cell: (it) => rows(it.name, "DISPUTED", it.disputed) },
    {
      heading: "Findings",
      cell: ({ name, findings }) => {
        const link = {
          href: address("findings", { kind, field: name }),
          "aria-label": `${findings}: findings in ${name}`,
        };
        return findings ? html("a", link, findings) : html("span", { class: "muted" }, 0);
      },
    },
  ]);
  return count > 0 ? [html("h2", {}, kind), figures, table] : [];
}

/** @param {number} share */
function meter(share) {
  const part = html("span", {});
  part.style.width = `${100 * share}%`;
  return html("span", { class: "track meter" }, part);
}

/** @type {Page} */
export async function standingPage(parameters, { kinds }) {
  const [kind, field, standing] = ["kind", "field", "standing"].map((name) => parameters.get(name) ?? "");
  const isField = kinds.some((it) => it.name === kind && it.fieldDefinitions.some(({ name }) => name === field));
  /** @type {Column<Api.StandingQuery["healthCIs"]["nodes"][number]>[]} */
  const ofField = [
    { heading: "Value", cell: (it) => it.field && fieldValue(it.field) },
    { heading: "Origin", cell: (it) => it.field && fieldOrigin(it.field) },
  ];
  const cis = pagedList(
    async (/** @type {Paging} */ page) =>
      (await ask(STANDING, { kind, field, standing, ...view(), ...page })).healthCIs,
    {
      name: "CIs",
      columns: [
        { heading: "CI", cell: ({ ci }) => ciLink(ci.id, ci.name) },
        ...(isField ? ofField : []),
        { heading: "Last seen", cell: ({ ci }) => sourceAges(ci.sources) },
      ],
    },
  );
  return [pageTitle(`${kind}: CIs ${STANDINGS[standing ?? ""] ?? ""} ${field}`), cis];
}

/** @type {Page} */
export async function findingsPage(parameters) {
  const [kind, field, rule] = ["kind", "field", "rule"].map((name) => parameters.get(name));
  const title = [rule === "STALE" ? "Stale CIs" : "Findings", kind && ` of ${kind}`, field && `, in ${field}`];
  return [pageTitle(title), pastWarning(), findingList({ kind, field, rule })];
}

/** @param {{kind?: string | null, field?: string | null, rule?: string | null, ci?: string}} filter */
export function findingList(filter) {
  /** @typedef {Column<Api.FindingsQuery["findings"]["nodes"][number]>} FindingColumn */
  /** @type {FindingColumn[]} */
  const own = [
    { heading: "Field", cell: ({ kind, field }) => (field ? `${kind}.${field}` : kind) },
    {
      heading: "Finding",
      cell: ({ rule, message, layer }) => [
        status(rule),
        html("div", { class: "cause" }, message),
        layer && layerTag(layer),
      ],
    },
  ];
  /** @type {FindingColumn[]} */
  const withCi = [
    { heading: "CI", cell: ({ ci }) => ciLink(ci.id, ci.name) },
    ...own,
    { heading: "Last seen", cell: ({ ci }) => sourceAges(ci.sources) },
  ];
  return pagedList(
    async (/** @type {Paging} */ page) => (await ask(FINDINGS, { ...filter, ...view(), ...page })).findings,
    { name: "Findings", columns: filter.ci ? own : withCi },
  );
}
