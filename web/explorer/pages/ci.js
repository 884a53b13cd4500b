// The page of one CI.

import { address, changedAddress, view } from "../core/address.js";
import { ask } from "../core/api.js";
import { html, note, pageTitle, warning } from "../core/dom.js";
import { list, pagedList } from "../core/list.js";
import { rights } from "../core/server.js";
import { editableLayers } from "../forms/layers.js";
import { attributeList, FIELD, fieldList } from "../parts/attributes.js";
import { CHANGE, difference } from "../parts/changes.js";
import { presentNote } from "../parts/header.js";
import {
  action,
  age,
  changesetLink,
  justBefore,
  lastName,
  lastNames,
  layerTag,
  mainAction,
  status,
  time,
} from "../parts/links.js";
import { picture } from "../parts/picture.js";
import { findingList } from "./health.js";
import { issueList } from "./issues.js";

/** @import { Query } from "../core/api.js" */
/** @import { Paging } from "../core/list.js" */
/** @import { Page, Server } from "../core/server.js" */
/** @import * as Api from "../../test/generated/explorer.js" */

/** @typedef {NonNullable<Api.CiQuery["ci"]>} Ci */

/** @type {Query<Api.CiQuery>} */
export const CI = /* GraphQL */ `query Ci($id: ID!, $layers: [ID!], $asOf: AsOf) {
  ci(id: $id, layers: $layers, asOf: $asOf) {
    id name
    attributes { ...Origin overridden { ...Origin } }
    masks { ...Origin overridden { ...Origin } }
    sources { layer { id manual } lastSeen }
    incoming: relations(direction: INCOMING, first: 10) { totalCount nodes { predicate other: from { id name } } }
    outgoing: relations(direction: OUTGOING, first: 10) { totalCount nodes { predicate other: to { id name } } }
  }
  kindsOf(ci: $id, layers: $layers, asOf: $asOf) { kind fields { ...Field } }
} ${FIELD}`;

/** @type {Query<Api.WhereaboutsQuery>} */
const WHEREABOUTS = /* GraphQL */ `query Whereabouts($id: ID!) { ci(id: $id) { sources { layer { id } } } }`;

/** @type {Query<Api.MergedQuery>} */
export const MERGED = /* GraphQL */ `query Merged($id: ID!) { mergedCIs(into: $id) { id name mergedAt } }`;

/** @type {Query<Api.HistoryQuery>} */
const HISTORY = /* GraphQL */ `query History($id: ID!, $layers: [ID!], $first: Int!, $after: String) {
  history(ci: $id, layers: $layers, first: $first, after: $after) {
    totalCount pageInfo { hasNextPage endCursor }
    nodes {
      changeset { id layer { id } createdAt author cause moves(ci: $id, first: 5) { fromID toID } }
      change { ...Change }
    }
  }
} ${CHANGE}`;

/** @type {Page} */
export async function ciPage(parameters, server) {
  const asked = parameters.get("id") ?? "";
  const { ci, kindsOf } = await ask(CI, { id: asked, ...view() });
  const id = ci?.id ?? asked;
  const [name, { mergedCIs }, layers] = await Promise.all([
    ci?.name || lastName(id),
    ask(MERGED, { id }),
    editableLayers(id),
  ]);
  const kindTags = kindsOf.map(({ kind }) => html("a", { class: "tag", href: address("table", { kind }) }, kind));
  const subtitle = html("p", { class: "line" }, kindTags, html("span", { class: "muted value" }, id));
  const past = [html("h2", {}, "History"), presentNote(), history(id, mergedCIs)];
  if (!ci) return [pageTitle(name), subtitle, ...(await notInView(id)), past];

  const { isAdmin } = rights(server);
  const mayCorrect = isAdmin || (!view().asOf && layers.length > 0);
  const isByHand = ci.sources.every(({ layer }) => layer.manual) && !view().layers;
  const hasCorrections = ci.sources.some(({ layer }) => layers.includes(layer.id));
  const changes = kindsOf.map(({ kind }) =>
    mainAction(kindsOf.length > 1 ? `Change as ${kind}` : "Change", address("change", { kind, ci: id })),
  );
  const title = pageTitle(
    name,
    action("Impact", address("impact", { id })),
    mayCorrect && action("Add a value", address("correct", { id })),
    isAdmin && action("Merge into another CI", address("merge", { from: id })),
    mayCorrect && hasCorrections && action(isByHand ? "Remove" : "Remove the corrections", address("remove", { id })),
    mayCorrect && changes,
  );
  const fieldLists = kindsOf.flatMap(({ kind, fields }) => [
    html("h2", {}, `Fields of ${kind}`),
    fieldList({ id, kind, mayCorrect }, fields),
  ]);
  const attributes = [html("h2", {}, "Attributes"), attributeList({ id, mayCorrect }, [...ci.attributes, ...ci.masks])];
  const around = [html("h2", {}, "Neighbours"), ...(await neighbours(ci, name))];
  // The fields say what matters, and the attributes behind them may be hundreds.
  const values = kindsOf.length ? [...fieldLists, ...around, ...attributes] : [...attributes, ...around];
  const standing = [
    html("h2", {}, "Sources"),
    sources(ci, server),
    ...(mergedCIs.length ? [html("h2", {}, "Merged from"), merges(id, mergedCIs, isAdmin)] : []),
    ...(kindsOf.length ? [html("h2", {}, "Findings"), findingList({ ci: id })] : []),
    html("h2", {}, "Open issues"),
    issueList({ state: "OPEN", ci: id }),
  ];
  return [title, subtitle, html("div", { class: "columns" }, html("div", {}, values), html("div", {}, standing)), past];
}

/**
 * Says so, and leads to the view that has it.
 * @param {string} id
 */
export async function notInView(id) {
  const { layers, asOf } = view();
  const present = layers || asOf ? (await ask(WHEREABOUTS, { id })).ci : null;
  if (!present)
    return [
      warning(layers || asOf ? "This CI is not in this view, and no layer has it now." : "No layer has this CI now."),
    ];
  const holders = html(
    "span",
    { class: "line" },
    present.sources.map(({ layer }) => layerTag(layer)),
  );
  return [
    warning("This CI is not in this view. These layers have it now: ", holders),
    html(
      "div",
      { class: "bar" },
      mainAction("Show it in all layers, now", changedAddress({ layer: null, asOf: null })),
    ),
  ];
}

/**
 * @param {Ci} ci
 * @param {string} name
 */
async function neighbours({ id, incoming, outgoing }, name) {
  const count = incoming.totalCount + outgoing.totalCount;
  const all = html("div", { class: "bar" }, action("All relations as a list", address("relations", { id })));
  if (count === 0) return [note("None."), all];
  const unnamed = [...incoming.nodes, ...outgoing.nodes].filter(({ other }) => !other.name);
  const names = await lastNames(unnamed.map(({ other }) => other.id));
  /**
   * @param {Ci["incoming"]} relations
   * @param {string} direction
   */
  const tree = ({ nodes, totalCount }, direction) => {
    const rest = totalCount - nodes.length;
    const more = { text: `${rest.toLocaleString()} more`, href: address("relations", { id, direction }) };
    const branches = nodes.map(({ predicate, other }) => {
      return { id: other.id, name: other.name || names.get(other.id) || other.id, predicate, tree: { branches: [] } };
    });
    return { branches, more: rest > 0 ? more : undefined };
  };
  return [picture("Neighbours", name, { left: tree(incoming, "INCOMING"), right: tree(outgoing, "OUTGOING") }), all];
}

/**
 * @param {Ci} ci
 * @param {Server} server
 */
function sources({ id, sources }, server) {
  const maySplit = rights(server).isAdmin && sources.length > 1;
  /** @type {import("../core/list.js").Column<Ci["sources"][number]>} */
  const split = {
    heading: "Mend",
    cell: ({ layer }) => {
      const href = address("split", { id, source: layer.id });
      return html("a", { href, "aria-label": `Split off ${layer.id}` }, "Split off");
    },
  };
  return list("Sources", sources, [
    { heading: "Layer", cell: ({ layer }) => layerTag(layer) },
    { heading: "Last seen", cell: ({ lastSeen }) => lastSeen && age(lastSeen) },
    ...(maySplit ? [split] : []),
  ]);
}

/**
 * @param {string} into
 * @param {Api.MergedQuery["mergedCIs"]} merged
 * @param {boolean} mayUnmerge
 */
function merges(into, merged, mayUnmerge) {
  const unmerge = (/** @type {(typeof merged)[number]} */ { id, name }) =>
    html("a", { href: address("unmerge", { id, into }), "aria-label": `Unmerge ${name ?? id}` }, "Unmerge");
  return list("Merged from", merged, [
    { heading: "CI", cell: ({ id, name, mergedAt }) => formerCi(id, name ?? "one without a name", mergedAt) },
    { heading: "When", cell: ({ mergedAt }) => age(mergedAt) },
    ...(mayUnmerge ? [{ heading: "Mend", cell: unmerge }] : []),
  ]);
}

/**
 * A link to a CI as it was just before a merge. Today its ID leads to the one that stayed.
 * @param {string} id
 * @param {string} text
 * @param {string} mergedAt
 */
function formerCi(id, text, mergedAt) {
  return html("a", { class: "name", href: address("ci", { id, asOf: justBefore(mergedAt) }) }, text);
}

/**
 * Why a change came about, if it was part of a record's move.
 * @param {string} id
 * @param {Api.HistoryQuery["history"]["nodes"][number]["changeset"]} changeset
 * @param {Api.MergedQuery["mergedCIs"]} merged
 */
function moves(id, { moves, cause, createdAt }, merged) {
  const isMerge = cause === "MERGE" || cause === "RECONCILE";
  return moves.map(({ fromID, toID }) => {
    const former = formerCi(fromID, merged.find((it) => it.id === fromID)?.name ?? "another CI", createdAt);
    const later = html("a", { href: address("ci", { id: toID, asOf: null }) }, "another CI");
    const words =
      toID === id
        ? [isMerge ? "merged from " : "moved here from ", former]
        : [isMerge ? "merged into " : "moved to ", later];
    return html("div", { class: "below" }, words);
  });
}

/**
 * @param {string} id
 * @param {Api.MergedQuery["mergedCIs"]} merged
 */
function history(id, merged) {
  return pagedList(
    async (/** @type {Paging} */ page) => (await ask(HISTORY, { id, layers: view().layers, ...page })).history,
    {
      name: "History",
      columns: [
        { heading: "Changeset", cell: ({ changeset }) => changesetLink(changeset) },
        { heading: "Time", cell: ({ changeset }) => time(changeset.createdAt) },
        { heading: "Layer", cell: ({ changeset }) => layerTag(changeset.layer) },
        { heading: "Author", cell: ({ changeset }) => changeset.author },
        { heading: "Change", cell: ({ change, changeset }) => [status(change.kind), ...moves(id, changeset, merged)] },
        { heading: "Difference", cell: ({ change }) => difference(change) },
      ],
    },
  );
}
