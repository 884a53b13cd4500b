// The list of a CI's relations, and the correction of one.

import { view } from "../core/address.js";
import { ask } from "../core/api.js";
import { html, note, pageTitle } from "../core/dom.js";
import { EMPTY_PAGE, list, pagedList } from "../core/list.js";
import { rights } from "../core/server.js";
import { sendEdit } from "../forms/edit.js";
import { editableLayers, layerChoice, noLayer } from "../forms/layers.js";
import { withKey } from "../parts/changes.js";
import { ciLink, lastName, layerTag } from "../parts/links.js";
import { masksOf, mendingLink, relationText } from "../parts/relations.js";
import { changeForm } from "../parts/report.js";
import { VALUE, value } from "../parts/values.js";

/** @import { Query } from "../core/api.js" */
/** @import { Column, Paging } from "../core/list.js" */
/** @import { Page } from "../core/server.js" */
/** @import * as Api from "../../test/generated/explorer.js" */

/** @typedef {NonNullable<Api.RelationsQuery["ci"]>["relations"]["nodes"][number]} Relation */

/** @type {Query<Api.RelationsQuery>} */
const RELATIONS = /* GraphQL */ `query Relations(
  $id: ID!, $direction: Direction, $layers: [ID!], $asOf: AsOf, $first: Int!, $after: String
) {
  ci(id: $id, layers: $layers, asOf: $asOf) { relations(direction: $direction, first: $first, after: $after) {
    totalCount pageInfo { hasNextPage endCursor }
    nodes {
      from { id name } predicate key to { id name } layers { id manual } link { value layer { id } }
      attributes { name value { ...Value } }
    }
  } }
} ${VALUE}`;

/** @type {Page} */
export async function relationsPage(parameters, server) {
  const id = parameters.get("id") ?? "";
  const direction = parameters.get("direction");
  const { mayCorrect } = rights(server);
  /** @type {Column<Relation>} */
  const mending = {
    heading: "Mend",
    cell: ({ from, predicate, to, key, layers }) => {
      const holder = layers.find((layer) => layer.manual)?.id;
      return mendingLink({ fromID: from.id, predicate, toID: to.id, key }, holder, holder ? "Remove" : "Hide");
    },
  };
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
        ...(mayCorrect ? [mending] : []),
      ],
    },
  );
  const way = direction === "INCOMING" ? "to" : direction === "OUTGOING" ? "from" : "of";
  const masks = view().asOf ? [] : await masksOf([id]);
  const hidden = masks.length > 0 && [
    html("h2", {}, "Hidden by hand"),
    list("Hidden relations", masks, [
      { heading: "Relation", cell: relationText },
      { heading: "Layer", cell: (mask) => layerTag(mask.layer) },
      { heading: "Mend", cell: (mask) => mayCorrect && mendingLink(mask, mask.layer.id, "Show again") },
    ]),
  ];
  return [pageTitle([`Relations ${way} `, ciLink(id, await lastName(id))]), relations, hidden];
}

/** @type {Page} */
export async function relationPage(parameters, server) {
  const [from = "", predicate = "", to = ""] = ["from", "predicate", "to"].map((name) => parameters.get(name) ?? "");
  const key = parameters.get("key");
  const holder = parameters.get("holder");
  const title = pageTitle(holder ? "Take the correction of a relation away" : "Hide a relation");
  const relation = html("p", {}, relationText({ fromID: from, predicate, toID: to, key }));
  // A relation belongs to its start.
  const layers = await editableLayers(from);
  if (layers.length === 0) return [title, relation, ...noLayer(server)];
  const edges = [{ from, predicate, to, key }];
  const form = changeForm({
    controls: [layerChoice(layers, holder)],
    send: (entries, run) => sendEdit({ layer: entries.text("layer"), [holder ? "unrelate" : "hide"]: edges }, run),
    action: "Store the correction",
  });
  return [title, relation, !holder && note("It stays hidden, whatever the sources send later."), form];
}
