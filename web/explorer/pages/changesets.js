// The list of changesets, one changeset, and its undoing.

import { address, changedAddress, view } from "../core/address.js";
import { ask } from "../core/api.js";
import { html, note, pageTitle } from "../core/dom.js";
import { pagedList } from "../core/list.js";
import { loading } from "../core/load.js";
import { rights } from "../core/server.js";
import { COUNTS, changeCount, changeList, totals } from "../parts/changes.js";
import { addressForm, checkbox, select } from "../parts/forms.js";
import { presentNote } from "../parts/header.js";
import { action, changesetLink, figure, justBefore, layerTag, time } from "../parts/links.js";
import { changeForm, LAYER_CHANGE, STORED, storedChange } from "../parts/report.js";
import { lastTable } from "../tables/table.js";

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
    id createdAt author cause undoesID moveCount moves { fromID toID reason } counts { ...Counts }
    layer { id manual latestChangeset { id } }
  }
} ${COUNTS}`;

/** @type {Query<Api.TalliesQuery>} */
const TALLIES = /* GraphQL */ `query Tallies($id: ID!) { changeset(id: $id) { tallies { attribute predicate kind count } } }`;

/** @type {Query<Api.PreviewRevertMutation>} */
const PREVIEW_REVERT = /* GraphQL */ `mutation PreviewRevert($id: ID!, $includeLater: Boolean!, $skip: Int!, $first: Int!) {
  previewRevert(changeset: $id, includeLater: $includeLater) { ...LayerChange }
} ${LAYER_CHANGE}`;

/** @type {Query<Api.RevertMutation>} */
const REVERT = /* GraphQL */ `mutation Revert($id: ID!, $includeLater: Boolean!, $previewID: ID) {
  revert(changeset: $id, includeLater: $includeLater, previewID: $previewID) { ...Stored }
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
  return [pageTitle("Changesets"), presentNote(), changesets];
}

/** @type {Page} */
export async function changesetPage(parameters, server) {
  const { changeset } = await ask(CHANGESET, { id: parameters.get("id") ?? "" });
  if (!changeset) return [pageTitle("There is no such changeset")];
  const { id, layer, author, createdAt, cause, undoesID, moves, moveCount, counts } = changeset;
  const [kind, attribute, predicate] = ["change", "attribute", "predicate"].map((name) => parameters.get(name));
  const listOf = (/** @type {string | null} */ only) => (only ? [only] : undefined);
  const filter = { kinds: listOf(kind), attributes: listOf(attribute), predicates: listOf(predicate) };
  const { added, changed, removed } = totals(counts);
  const ofKind = (/** @type {number} */ count, /** @type {string} */ word) =>
    figure(count, word.toLowerCase(), changedAddress({ change: word }), kind === word);
  const all = figure(changeCount(counts), "in all", address("changeset", { id }), !kind && !attribute && !predicate);
  return [
    pageTitle(
      `Changeset ${id}`,
      action("The CIs just before", address("table", { ...lastTable(), asOf: justBefore(createdAt) })),
      action("The CIs just after", address("table", { ...lastTable(), asOf: id })),
      rights(server).mayWrite(layer.id) && action("Revert", address("revert", { id })),
    ),
    html("p", {}, layerTag(layer), ` by ${author}, `, time(createdAt), cause && ` (${cause.toLowerCase()})`),
    undoesID && html("p", {}, "It undoes the changeset ", changesetLink({ id: undoesID }), "."),
    ...moves.map((move) => describeMove(move, createdAt)),
    moveCount > moves.length && html("p", {}, `It moved ${moveCount - moves.length} more records.`),
    html(
      "div",
      { class: "tiles small" },
      all,
      ofKind(added, "ADDED"),
      ofKind(changed, "CHANGED"),
      ofKind(removed, "REMOVED"),
    ),
    loading(() => subjectChoice(id, { kind, attribute, predicate })),
    changeList("Changes", { id, ...filter }),
  ];
}

/**
 * Offers each attribute and predicate that has such changes, with their number.
 * @param {string} id
 * @param {{kind: string | null, attribute: string | null, predicate: string | null}} chosen
 */
async function subjectChoice(id, chosen) {
  const tallies = (await ask(TALLIES, { id })).changeset?.tallies ?? [];
  const valueFor = (/** @type {{attribute?: string | null, predicate?: string | null}} */ { attribute, predicate }) =>
    JSON.stringify({ attribute: attribute ?? null, predicate: predicate ?? null });
  /** @type {Map<string, {name: string, count: number}>} */
  const subjects = new Map();
  for (const tally of tallies) {
    const subject = subjects.get(valueFor(tally)) ?? {
      name: tally.attribute ?? `relations: ${tally.predicate}`,
      count: 0,
    };
    if (!chosen.kind || tally.kind === chosen.kind) subject.count += tally.count;
    subjects.set(valueFor(tally), subject);
  }
  const offered = [...subjects].filter(([value, { count }]) => count > 0 || value === valueFor(chosen));
  const choices = offered.map(([value, { name, count }]) => ({ value, text: `${name} (${count.toLocaleString()})` }));
  const control = select(
    "Attribute or relation",
    "subject",
    [{ value: valueFor({}), text: "all" }, ...choices],
    valueFor(chosen),
  );
  return [addressForm("Filter", (entries) => changedAddress(JSON.parse(entries.text("subject"))), control)];
}

/**
 * @param {{ fromID: string, toID: string, reason?: string | null }} move
 * @param {string} movedAt Since then, the ID that it left may lead to the other CI.
 */
function describeMove({ fromID, toID, reason }, movedAt) {
  const from = html("a", { href: address("ci", { id: fromID, asOf: justBefore(movedAt) }) }, "this CI");
  const to = html("a", { href: address("ci", { id: toID }) }, "that one");
  return html("p", {}, "A record moved from ", from, " to ", to, reason && `, as ${reason}`, ".");
}

/** @type {Page} */
export async function revertPage(parameters) {
  const { changeset } = await ask(CHANGESET, { id: parameters.get("id") ?? "" });
  if (!changeset) return [pageTitle("There is no such changeset")];
  const { id, layer } = changeset;
  const hasLater = layer.latestChangeset?.id !== id;
  const form = changeForm({
    controls: [checkbox("includeLater", "yes", false, "Undo the layer's later changesets too")],
    send: async (entries, { dryRun, previewID, skip, first }) => {
      const variables = { id, includeLater: entries.text("includeLater") === "yes" };
      if (dryRun) return [(await ask(PREVIEW_REVERT, { ...variables, skip, first })).previewRevert];
      return storedChange((await ask(REVERT, { ...variables, previewID })).revert);
    },
    action: "Revert",
  });
  return [
    pageTitle(`Revert changeset ${id}`),
    note("This puts ", layerTag(layer), " back as it was before ", changesetLink(changeset), ", as a new changeset."),
    hasLater && note("The layer has changed since, so this works only if you undo those changes too."),
    !layer.manual && note("The source's next run writes whatever the source then says."),
    form,
  ];
}
