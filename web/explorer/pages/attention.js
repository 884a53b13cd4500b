// Likely duplicates and orphaned corrections, each with the way to mend it.

import { address, changedAddress, view } from "../core/address.js";
import { ask } from "../core/api.js";
import { html } from "../core/dom.js";
import { pagedList } from "../core/list.js";
import { rights } from "../core/server.js";
import { addressForm, input } from "../parts/forms.js";
import { presentNote } from "../parts/header.js";
import { action, ciLink, layerTag } from "../parts/links.js";
import { VALUE, value } from "../parts/values.js";

/** @import { Query } from "../core/api.js" */
/** @import { Paging } from "../core/list.js" */
/** @import * as Api from "../../test/generated/explorer.js" */

/** @type {Query<Api.DuplicatesQuery>} */
const DUPLICATES = /* GraphQL */ `query Duplicates($names: [String!]!, $layers: [ID!], $first: Int!, $after: String) {
  duplicates(attributes: $names, layers: $layers, first: $first, after: $after) {
    totalCount pageInfo { hasNextPage endCursor } nodes { values cis { id name sources { layer { id } } } }
  }
}`;

/** @type {Query<Api.OrphansQuery>} */
const ORPHANS = /* GraphQL */ `query Orphans($first: Int!, $after: String) {
  orphans(first: $first, after: $after) {
    totalCount pageInfo { hasNextPage endCursor }
    nodes { id name attributes { name value { ...Value } layer { id } } masks { name value { ...Value } layer { id } } }
  }
} ${VALUE}`;

/** How many CIs of a group are shown. Ports share their names by the thousand. */
const SHOWN = 10;

/** @type {import("../core/server.js").Page} */
export async function attentionPage(parameters, server) {
  const { isAdmin, mayCorrect } = rights(server);
  const by = parameters.get("by") ?? "__name";
  const names = by.split(",").map((name) => name.trim());
  return [
    html("h1", {}, "Needs a hand"),
    presentNote(),
    isAdmin && html("div", { class: "bar" }, action("Review reconcile", address("reconcile"))),
    html("h2", {}, "Likely duplicates"),
    addressForm(
      "Find",
      (entries) => changedAddress({ by: entries.text("by") }),
      input("CIs that share these attributes, with commas between", { name: "by", value: by, required: true }),
    ),
    duplicates(names, isAdmin),
    html("h2", {}, "Corrections on CIs that no source reports any more"),
    orphans({ isAdmin, mayCorrect }),
  ];
}

/**
 * @param {string[]} names
 * @param {boolean} mayMerge
 */
function duplicates(names, mayMerge) {
  return pagedList(
    async (/** @type {Paging} */ page) => (await ask(DUPLICATES, { names, layers: view().layers, ...page })).duplicates,
    {
      name: "Duplicates",
      columns: [
        { heading: "Shared", cell: ({ values }) => html("span", { class: "value" }, values.join("\n")) },
        {
          heading: "CIs, oldest first",
          cell: ({ cis }) => {
            const lines = cis.slice(0, SHOWN).map(({ id, name, sources }, position) => {
              const merge = html(
                "a",
                { href: address("merge", { from: id, into: cis[0]?.id }) },
                "Merge into the first",
              );
              const layers = sources.map(({ layer }) => layerTag(layer));
              return html("div", { class: "line" }, ciLink(id, name), layers, mayMerge && position > 0 && merge);
            });
            return [...lines, cis.length > SHOWN && `and ${(cis.length - SHOWN).toLocaleString()} more`];
          },
        },
      ],
    },
  );
}

/** @param {{isAdmin: boolean, mayCorrect: boolean}} rights */
function orphans({ isAdmin, mayCorrect }) {
  return pagedList(async (/** @type {Paging} */ page) => (await ask(ORPHANS, page)).orphans, {
    name: "Orphans",
    columns: [
      {
        heading: "CI",
        cell: ({ id, name }) => {
          const merge = html("a", { href: address("merge", { from: id }) }, "Merge into its successor");
          return html("div", { class: "line" }, ciLink(id, name), isAdmin && merge);
        },
      },
      {
        heading: "Corrections",
        cell: ({ id, attributes, masks }) =>
          [...attributes, ...masks].map((it) => {
            const href = address("correct", { id, attribute: it.name, action: "UNSET", holder: it.layer.id });
            const remove = html("a", { href, "aria-label": `Remove ${it.name}` }, "Remove");
            return html("div", { class: "line" }, `${it.name}:`, value(it.value), mayCorrect && remove);
          }),
      },
    ],
  });
}
