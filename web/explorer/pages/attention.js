// Likely duplicates and orphaned corrections, each with the way to mend it.

import { address, changedAddress, view } from "../core/address.js";
import { ask } from "../core/api.js";
import { html, note, pageTitle } from "../core/dom.js";
import { pagedList } from "../core/list.js";
import { rights } from "../core/server.js";
import { addressForm, checkbox, input } from "../parts/forms.js";
import { presentNote } from "../parts/header.js";
import { action, ciLink, layerTag } from "../parts/links.js";
import { masksOf, mendingLink, relationText } from "../parts/relations.js";
import { VALUE, value } from "../parts/values.js";

/** @import { Query } from "../core/api.js" */
/** @import { Paging } from "../core/list.js" */
/** @import * as Api from "../../test/generated/explorer.js" */

/** @type {Query<Api.DuplicatesQuery>} */
const DUPLICATES = /* GraphQL */ `query Duplicates(
  $names: [String!]!, $onlySuspects: Boolean!, $layers: [ID!], $first: Int!, $after: String
) {
  duplicates(attributes: $names, onlySuspects: $onlySuspects, layers: $layers, first: $first, after: $after) {
    totalCount pageInfo { hasNextPage endCursor } nodes { values cis { id name sources { layer { id } } } }
  }
}`;

/** @type {Query<Api.OrphansQuery>} */
const ORPHANS = /* GraphQL */ `query Orphans($first: Int!, $after: String) {
  orphans(first: $first, after: $after) {
    totalCount pageInfo { hasNextPage endCursor }
    nodes {
      id name attributes { name value { ...Value } layer { id } } masks { name value { ...Value } layer { id } }
      relations(first: 50) { totalCount nodes { ...ManualRelation } }
    }
  }
}
fragment ManualRelation on Relation { from { id } predicate to { id } key layers { id } } ${VALUE}`;

/** @type {Query<Api.OrphanedRelationsQuery>} */
const ORPHANED_RELATIONS = /* GraphQL */ `query OrphanedRelations($first: Int!, $after: String) {
  orphanedRelations(first: $first, after: $after) {
    totalCount pageInfo { hasNextPage endCursor } nodes { from { id } predicate to { id } key layers { id } }
  }
}`;

/** How many CIs of a group are shown before it is unfolded. */
const SHOWN = 10;

/** @type {import("../core/server.js").Page} */
export async function attentionPage(parameters, server) {
  const { isAdmin, mayCorrect } = rights(server);
  const by = parameters.get("by") ?? "__name";
  const names = by.split(",").map((name) => name.trim());
  const showsAll = parameters.has("all");
  const rule =
    "A value that one source gives to several CIs, such as eth0, is left out, and so are CIs of another class or version.";
  return [
    pageTitle("Needs a hand", isAdmin && action("Review reconcile", address("reconcile"))),
    presentNote(),
    html("h2", {}, "Likely duplicates"),
    addressForm(
      "Find",
      (entries) => changedAddress({ by: entries.text("by"), all: entries.text("all") }),
      input("CIs that share these attributes, with commas between", { name: "by", value: by, required: true }),
      checkbox("all", "yes", showsAll, "The unlikely ones too"),
    ),
    !showsAll && note(rule),
    duplicates({ names, onlySuspects: !showsAll }, isAdmin),
    html("h2", {}, "Corrections on CIs that no source reports any more"),
    orphans({ isAdmin, mayCorrect }),
    html("h2", {}, "Corrected relations that no source states any more"),
    pagedList(async (/** @type {Paging} */ page) => (await ask(ORPHANED_RELATIONS, page)).orphanedRelations, {
      name: "Orphaned relations",
      columns: [{ heading: "Relation", cell: (relation) => relationLine(relation, mayCorrect) }],
    }),
  ];
}

/**
 * @param {{names: string[], onlySuspects: boolean}} sought
 * @param {boolean} mayMerge
 */
function duplicates(sought, mayMerge) {
  return pagedList(
    async (/** @type {Paging} */ page) =>
      (await ask(DUPLICATES, { ...sought, layers: view().layers, ...page })).duplicates,
    {
      name: "Duplicates",
      columns: [
        { heading: "Shared", cell: ({ values }) => html("span", { class: "value" }, values.join("\n")) },
        { heading: "CIs, oldest first", cell: ({ cis }) => group(cis, mayMerge) },
      ],
    },
  );
}

/**
 * @param {Api.DuplicatesQuery["duplicates"]["nodes"][number]["cis"]} cis
 * @param {boolean} mayMerge
 */
function group(cis, mayMerge) {
  const line = (/** @type {(typeof cis)[number]} */ { id, name, sources }) => {
    const into = cis[0]?.id;
    const merge = html("a", { href: address("merge", { from: id, into }) }, "Merge into the first");
    const layers = sources.map(({ layer }) => layerTag(layer));
    return html("div", { class: "line" }, ciLink(id, name), layers, mayMerge && id !== into && merge);
  };
  // Ports share their names by the thousand, so the rest is made only when it is wanted.
  const rest = html("details", {}, html("summary", {}, "and ", cis.length - SHOWN, " more"));
  rest.addEventListener("toggle", () => rest.append(html("div", {}, cis.slice(SHOWN).map(line))), { once: true });
  return [...cis.slice(0, SHOWN).map(line), cis.length > SHOWN && rest];
}

/** @param {{isAdmin: boolean, mayCorrect: boolean}} rights */
function orphans({ isAdmin, mayCorrect }) {
  const fetch = async (/** @type {Paging} */ page) => {
    const { orphans } = await ask(ORPHANS, page);
    const masks = await masksOf(orphans.nodes.map(({ id }) => id));
    const nodes = orphans.nodes.map((ci) => ({
      ...ci,
      hidden: masks.filter((it) => [it.fromID, it.toID].includes(ci.id)),
    }));
    return { ...orphans, nodes };
  };
  return pagedList(fetch, {
    name: "Orphans",
    columns: [
      {
        heading: "CI",
        cell: ({ id, name }) => [
          ciLink(id, name),
          isAdmin && html("div", {}, html("a", { href: address("merge", { from: id }) }, "Merge into its successor")),
          mayCorrect && html("div", {}, html("a", { href: address("remove", { id }) }, "Remove all its corrections")),
        ],
      },
      {
        heading: "Corrections",
        cell: ({ id, attributes, masks, relations, hidden }) => [
          ...[...attributes, ...masks].map((it) => {
            const href = address("correct", { id, attribute: it.name, action: "UNSET", holder: it.layer.id });
            const remove = html("a", { href, "aria-label": `Remove ${it.name}` }, "Remove");
            return html("div", { class: "line" }, `${it.name}:`, value(it.value), mayCorrect && remove);
          }),
          ...relations.nodes.map((relation) => relationLine(relation, mayCorrect)),
          relations.totalCount > relations.nodes.length &&
            html("a", { href: address("relations", { id }) }, "All its relations"),
          ...hidden.map((mask) =>
            html(
              "div",
              { class: "line" },
              relationText(mask),
              " (masked)",
              mayCorrect && mendingLink(mask, mask.layer.id, "Remove"),
            ),
          ),
        ],
      },
    ],
  });
}

/**
 * @param {Api.ManualRelationFragment} relation
 * @param {boolean} mayCorrect
 */
function relationLine({ from, predicate, to, key, layers: [holder] }, mayCorrect) {
  const edge = { fromID: from.id, predicate, toID: to.id, key };
  // One without a layer is derived from a value.
  return html(
    "div",
    { class: "line" },
    relationText(edge),
    mayCorrect && holder && mendingLink(edge, holder.id, "Remove"),
  );
}
