// The list of changesets, one changeset, and its undoing.

import { address, view } from "../core/address.js";
import { ask } from "../core/api.js";
import { html, note } from "../core/dom.js";
import { EMPTY_PAGE, pagedList } from "../core/list.js";
import { rights } from "../core/server.js";
import {
  CHANGE,
  CHANGE_COLUMNS,
  COUNTS,
  changeCount,
  LAYER_CHANGE,
  layerChange,
  STORED,
  storedChange,
  totals,
} from "../parts/changes.js";
import { checkbox } from "../parts/forms.js";
import { presentNote } from "../parts/header.js";
import { action, changesetLink, layerTag, time } from "../parts/links.js";
import { mendingForm } from "../parts/mend.js";

/** @import { Query } from "../core/api.js" */
/** @import { Paging } from "../core/list.js" */
/** @import { Page } from "../core/server.js" */
/** @import * as Api from "../../test/generated/explorer.js" */

/** @type {Query<Api.ChangesetsQuery>} */
const CHANGESETS = /* GraphQL */ `query Changesets($layers: [ID!], $first: Int!, $after: String) {
  changesets(layers: $layers, first: $first, after: $after) {
    totalCount pageInfo { hasNextPage endCursor }
    nodes { id layer { id } createdAt author cause counts { ...Counts } }
  }
} ${COUNTS}`;

/** @type {Query<Api.ChangesetQuery>} */
const CHANGESET = /* GraphQL */ `query Changeset($id: ID!) {
  changeset(id: $id) {
    id createdAt author cause undoesID moveCount moves { fromID toID reason }
    layer { id manual latestChangeset { id } }
  }
}`;

/** @type {Query<Api.ChangesQuery>} */
const CHANGES = /* GraphQL */ `query Changes($id: ID!, $first: Int!, $after: String) {
  changeset(id: $id) {
    changes(first: $first, after: $after) { totalCount pageInfo { hasNextPage endCursor } nodes { ...Change } }
  }
} ${CHANGE}`;

/** @type {Query<Api.PreviewRevertMutation>} */
const PREVIEW_REVERT = /* GraphQL */ `mutation PreviewRevert($id: ID!, $includeLater: Boolean!) {
  previewRevert(changeset: $id, includeLater: $includeLater) { ...LayerChange }
} ${LAYER_CHANGE}`;

/** @type {Query<Api.RevertMutation>} */
const REVERT = /* GraphQL */ `mutation Revert($id: ID!, $includeLater: Boolean!) {
  revert(changeset: $id, includeLater: $includeLater) { ...Stored }
} ${STORED}`;

/** @type {Page} */
export async function changesetsPage() {
  const changesets = pagedList(
    async (/** @type {Paging} */ page) => (await ask(CHANGESETS, { layers: view().layers, ...page })).changesets,
    {
      name: "Changesets",
      columns: [
        { heading: "Changeset", cell: changesetLink },
        { heading: "Layer", cell: (it) => layerTag(it.layer) },
        { heading: "Time", cell: (it) => time(it.createdAt) },
        { heading: "Author", cell: (it) => it.author },
        { heading: "Added", cell: (it) => totals(it.counts).added },
        { heading: "Changed", cell: (it) => totals(it.counts).changed },
        { heading: "Removed", cell: (it) => totals(it.counts).removed },
        { heading: "Cause", cell: (it) => it.cause?.toLowerCase() },
      ],
    },
  );
  return [html("h1", {}, "Changesets"), presentNote(), changesets];
}

/** @type {Page} */
export async function changesetPage(parameters, server) {
  const { changeset } = await ask(CHANGESET, { id: parameters.get("id") ?? "" });
  if (!changeset) return [html("h1", {}, "There is no such changeset")];
  const { id, layer, author, createdAt, cause, undoesID, moves, moveCount } = changeset;
  const changes = pagedList(
    async (/** @type {Paging} */ page) => (await ask(CHANGES, { id, ...page })).changeset?.changes ?? EMPTY_PAGE,
    {
      name: "Changes",
      columns: CHANGE_COLUMNS,
    },
  );
  return [
    html("h1", {}, `Changeset ${id}`),
    html("p", {}, layerTag(layer), ` by ${author}, `, time(createdAt), cause && ` (${cause.toLowerCase()})`),
    undoesID && html("p", {}, "It undoes the changeset ", changesetLink({ id: undoesID }), "."),
    ...moves.map(describeMove),
    moveCount > moves.length && html("p", {}, `It moved ${moveCount - moves.length} more records.`),
    html(
      "div",
      { class: "bar" },
      action("The CIs just before", address("table", { asOf: justBefore(createdAt) })),
      action("The CIs just after", address("table", { asOf: id })),
      rights(server).mayWrite(layer.id) && action("Revert", address("revert", { id })),
    ),
    changes,
  ];
}

/** @param {{ fromID: string, toID: string, reason?: string | null }} move */
function describeMove({ fromID, toID, reason }) {
  const from = html("a", { href: address("ci", { id: fromID }) }, "this CI");
  const to = html("a", { href: address("ci", { id: toID }) }, "that one");
  return html("p", {}, "A record moved from ", from, " to ", to, reason && `, as ${reason}`, ".");
}

/**
 * One microsecond earlier, which is the server's finest step. A `Date` has only milliseconds.
 * @param {string} moment
 */
function justBefore(moment) {
  const fraction = /\.(\d+)/.exec(moment)?.[1] ?? "";
  const microseconds = Number(fraction.padEnd(6, "0").slice(3, 6));
  const date = new Date(Date.parse(moment.replace(/(\.\d{3})\d+/, "$1")) - (microseconds === 0 ? 1 : 0));
  return date.toISOString().replace("Z", `${String((microseconds + 999) % 1000).padStart(3, "0")}Z`);
}

/** @type {Page} */
export async function revertPage(parameters) {
  const { changeset } = await ask(CHANGESET, { id: parameters.get("id") ?? "" });
  if (!changeset) return [html("h1", {}, "There is no such changeset")];
  const { id, layer } = changeset;
  const hasLater = layer.latestChangeset?.id !== id;
  const form = mendingForm({
    controls: [checkbox("includeLater", "yes", false, "Undo the layer's later changesets too")],
    send: async (entries, dryRun) => {
      const variables = { id, includeLater: entries.text("includeLater") === "yes" };
      if (dryRun) return (await ask(PREVIEW_REVERT, variables)).previewRevert;
      return storedChange(layer.id, (await ask(REVERT, variables)).revert);
    },
    show: (change) => [layerChange(change)],
    changesSomething: (change) => changeCount(change) > 0,
    action: "Revert",
  });
  return [
    html("h1", {}, `Revert changeset ${id}`),
    note("This puts ", layerTag(layer), " back as it was before ", changesetLink(changeset), ", as a new changeset."),
    hasLater && note("The layer has changed since, so this works only if you undo those changes too."),
    !layer.manual && note("The source's next run writes whatever the source then says."),
    form,
  ];
}
