// The page of one CI, and the list of its relations.

import { address, view } from "../core/address.js";
import { ask } from "../core/api.js";
import { html, note } from "../core/dom.js";
import { EMPTY_PAGE, list, pagedList } from "../core/list.js";
import { rights } from "../core/server.js";
import { attributeList, fieldList } from "../parts/attributes.js";
import { CHANGE, difference, withKey } from "../parts/changes.js";
import { presentNote } from "../parts/header.js";
import { action, age, changesetLink, ciLink, lastName, lastNames, layerTag, status, time } from "../parts/links.js";
import { picture } from "../parts/picture.js";
import { VALUE, value } from "../parts/values.js";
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
    sources { layer { id } lastSeen }
    incoming: relations(direction: INCOMING, first: 10) { totalCount nodes { predicate other: from { id name } } }
    outgoing: relations(direction: OUTGOING, first: 10) { totalCount nodes { predicate other: to { id name } } }
  }
  kindsOf(ci: $id, layers: $layers, asOf: $asOf) { kind fields { name isList value { ...Value } origins { ...Origin } } }
}
fragment Origin on Attribute { name value { ...Value } layer { id } changeset { id } } ${VALUE}`;

/** @type {Query<Api.RelationsQuery>} */
const RELATIONS = /* GraphQL */ `query Relations(
  $id: ID!, $direction: Direction, $layers: [ID!], $asOf: AsOf, $first: Int!, $after: String
) {
  ci(id: $id, layers: $layers, asOf: $asOf) { relations(direction: $direction, first: $first, after: $after) {
    totalCount pageInfo { hasNextPage endCursor }
    nodes {
      from { id name } predicate key to { id name } layers { id } link { value layer { id } }
      attributes { name value { ...Value } }
    }
  } }
} ${VALUE}`;

/** @type {Query<Api.HistoryQuery>} */
const HISTORY = /* GraphQL */ `query History($id: ID!, $layers: [ID!], $first: Int!, $after: String) {
  history(ci: $id, layers: $layers, first: $first, after: $after) {
    totalCount pageInfo { hasNextPage endCursor }
    nodes { changeset { id layer { id } createdAt author } change { ...Change } }
  }
} ${CHANGE}`;

/** @type {Page} */
export async function ciPage(parameters, server) {
  const asked = parameters.get("id") ?? "";
  const { ci, kindsOf } = await ask(CI, { id: asked, ...view() });
  const id = ci?.id ?? asked;
  const name = ci?.name || (await lastName(id));
  const heading = [html("h1", {}, name), html("p", { class: "muted value" }, id)];
  const past = [html("h2", {}, "History"), presentNote(), history(id)];
  if (!ci) return [...heading, html("p", { class: "alert" }, "No layer of this view has this CI at this time."), past];

  const { isAdmin, mayCorrect } = rights(server);
  const kinds = kindsOf.flatMap(({ kind, fields }) => [
    html("h2", {}, html("a", { href: address("table", { kind }) }, kind)),
    fieldList({ id, kind, mayCorrect }, fields),
    html("h3", {}, "Findings"),
    findingList({ kind, ci: id }),
  ]);
  return [
    ...heading,
    html(
      "div",
      { class: "bar" },
      action("Impact", address("impact", { id })),
      mayCorrect && action("Add a value", address("correct", { id })),
      isAdmin && action("Merge into another CI", address("merge", { from: id })),
    ),
    kinds,
    html("h2", {}, "Attributes"),
    attributeList({ id, mayCorrect }, [...ci.attributes, ...ci.masks]),
    html("h2", {}, "Neighbours"),
    await neighbours(ci, name),
    html("h2", {}, "Sources"),
    sources(ci, server),
    html("h2", {}, "Open issues"),
    issueList({ state: "OPEN", ci: id }),
    past,
  ];
}

/**
 * @param {Ci} ci
 * @param {string} name
 */
async function neighbours({ id, incoming, outgoing }, name) {
  const count = incoming.totalCount + outgoing.totalCount;
  if (count === 0) return note("None.");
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
  return [
    picture("Neighbours", name, { left: tree(incoming, "INCOMING"), right: tree(outgoing, "OUTGOING") }),
    html("div", { class: "bar" }, action("All relations as a list", address("relations", { id }))),
  ];
}

/**
 * @param {Ci} ci
 * @param {Server} server
 */
function sources({ id, sources }, server) {
  const maySplit = rights(server).isAdmin && sources.length > 1;
  /** @type {import("../core/list.js").Column<Ci["sources"][number]>} */
  const split = {
    heading: "Wrongly joined?",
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

/** @param {string} id */
function history(id) {
  return pagedList(
    async (/** @type {Paging} */ page) => (await ask(HISTORY, { id, layers: view().layers, ...page })).history,
    {
      name: "History",
      columns: [
        { heading: "Changeset", cell: ({ changeset }) => changesetLink(changeset) },
        { heading: "Time", cell: ({ changeset }) => time(changeset.createdAt) },
        { heading: "Layer", cell: ({ changeset }) => layerTag(changeset.layer) },
        { heading: "Author", cell: ({ changeset }) => changeset.author },
        { heading: "Change", cell: ({ change }) => status(change.kind) },
        { heading: "Difference", cell: ({ change }) => difference(change) },
      ],
    },
  );
}

/** @type {Page} */
export async function relationsPage(parameters) {
  const id = parameters.get("id") ?? "";
  const direction = parameters.get("direction");
  const relations = pagedList(
    async (/** @type {Paging} */ page) =>
      (await ask(RELATIONS, { id, direction, ...view(), ...page })).ci?.relations ?? EMPTY_PAGE,
    {
      name: "Relations",
      columns: [
        { heading: "From", cell: ({ from }) => ciLink(from.id, from.name) },
        { heading: "Predicate", cell: withKey },
        { heading: "To", cell: ({ to }) => ciLink(to.id, to.name) },
        {
          heading: "Layers",
          cell: ({ layers, link }) => [
            ...layers.map(layerTag),
            link && ` derived from “${link.value}” in `,
            link && layerTag(link.layer),
          ],
        },
        {
          heading: "Attributes",
          cell: ({ attributes }) => attributes.map((it) => html("div", {}, `${it.name}: `, value(it.value))),
        },
      ],
    },
  );
  const way = direction === "INCOMING" ? "to" : direction === "OUTGOING" ? "from" : "of";
  return [html("h1", {}, `Relations ${way} `, ciLink(id, await lastName(id))), relations];
}
