// Shows what a write did to its layers, or would do: the totals first, and then every change, with removals first.

import { counted, html, warning } from "../core/dom.js";
import { pagedList } from "../core/list.js";
import { CHANGE, COUNTS, changeColumns, changeCount, changeList, totals } from "./changes.js";
import { changesetLink, ciLink, ciName, layerTag } from "./links.js";
import { mendingForm } from "./mend.js";

/** @import { Child } from "../core/dom.js" */
/** @import { Column, Paging } from "../core/list.js" */
/** @import { Entries } from "./forms.js" */
/** @import { Excerpt, Outcome, Run } from "./mend.js" */
/** @import * as Api from "../../test/generated/explorer.js" */

/** @typedef {Api.LayerChangeFragment} LayerChange */

/** Its operation has the variables $skip and $first. */
export const LAYER_CHANGE = /* GraphQL */ `fragment LayerChange on LayerMerge {
  layer { id } changeset { id } previewID warnings createdIDs counts { ...Counts }
  changes(removalsFirst: true, skip: $skip, first: $first) { ...Change }
  departureCount departures(skip: $skip, first: $first) { ciID name }
} ${COUNTS} ${CHANGE}`;

export const STORED = /* GraphQL */ `fragment Stored on Changeset { id layer { id } counts { ...Counts } } ${COUNTS}`;

/**
 * The reply of `edit` or `revert`, in the form that their dry runs have.
 * @param {Api.StoredFragment | null | undefined} changeset
 * @returns {LayerChange[]}
 */
export function storedChange(changeset) {
  if (!changeset) return [];
  const { layer, counts } = changeset;
  return [{ layer, changeset, counts, warnings: [], createdIDs: [], changes: [], departureCount: 0, departures: [] }];
}

/**
 * A form whose write reports nothing but the changes of some layers.
 * @param {object} mending
 * @param {Child[]} mending.controls
 * @param {(entries: Entries, run: Run) => Promise<LayerChange[]>} mending.send
 * @param {string} mending.action
 */
export function changeForm({ controls, send, action }) {
  return mendingForm({ controls, send, action, show: layerChanges, previewOf });
}

/** @param {LayerChange[]} changes */
export function previewOf(changes) {
  return changes.find(({ counts }) => changeCount(counts) > 0)?.previewID;
}

/**
 * @param {LayerChange[]} changes
 * @param {(excerpt: Excerpt) => Promise<LayerChange[]>} more Repeats the dry run, for another part of its lists.
 * @returns {Outcome}
 */
export function layerChanges(changes, more) {
  const differing = changes.filter(({ counts }) => changeCount(counts) > 0);
  if (differing.length === 0) return { totals: [html("p", {}, "Nothing differs.")], details: [] };
  const details = differing.flatMap((change) => {
    const { layer, changeset } = change;
    if (changeset) return [changeList(`Changes of ${layer.id}`, { id: changeset.id })];
    const ofLayer = async (/** @type {Excerpt} */ excerpt) =>
      (await more(excerpt)).find((it) => it.layer.id === layer.id) ?? change;
    return dryRunLists(change, ofLayer);
  });
  return { totals: differing.flatMap(summary), details };
}

/** @param {LayerChange} change */
function summary({ layer, changeset, counts, warnings, createdIDs, departureCount }) {
  const { added, changed, removed } = totals(counts);
  const figures = html(
    "p",
    {},
    layerTag(layer),
    " ",
    counts.cisCreated > 0 && `${counted(counts.cisCreated, "new CI")}; `,
    `${added.toLocaleString()} added, ${changed.toLocaleString()} changed, `,
    html("span", { class: removed > 0 && "status REMOVED" }, removed, " removed"),
    changeset && [", as changeset ", changesetLink(changeset)],
    ".",
  );
  const [created, ...others] = changeset ? createdIDs : [];
  const leave = departureCount === 1 ? "leaves" : "leave";
  return [
    figures,
    warnings.map((text) => warning(text)),
    created && others.length === 0 && html("p", {}, "The new CI is ", ciLink(created), "."),
    departureCount > 0 &&
      !changeset &&
      warning(`${counted(departureCount, "CI")} ${leave} the layer ${layer.id}.`, " What other layers say stays."),
  ];
}

/**
 * @param {LayerChange} change
 * @param {(excerpt: Excerpt) => Promise<LayerChange>} more
 */
function dryRunLists(change, more) {
  const { layer, departureCount, counts } = change;
  const departures = departureCount > 0 && [
    html("h3", {}, `CIs that leave ${layer.id}`),
    excerptList(`Departures from ${layer.id}`, {
      total: departureCount,
      start: change.departures,
      more: async (excerpt) => (await more(excerpt)).departures,
      columns: [{ heading: "CI", cell: ({ ciID, name }) => ciName(ciID, name) }],
    }),
  ];
  const changes = excerptList(`Changes of ${layer.id}`, {
    total: changeCount(counts),
    start: change.changes,
    more: async (excerpt) => (await more(excerpt)).changes,
    columns: changeColumns(ciName),
  });
  return [...(departures || []), html("h3", {}, `Changes of ${layer.id}, with removals first`), changes];
}

/**
 * One of a dry run's lists, of which it has brought the start.
 * @template Item
 * @param {string} name
 * @param {{total: number, start: Item[], more: (excerpt: Excerpt) => Promise<Item[]>, columns: NoInfer<Column<Item>[]>}} list
 */
export function excerptList(name, { total, start, more, columns }) {
  const fetch = async (/** @type {Paging} */ { first, after }) => {
    const skip = Number(after ?? 0);
    const end = Math.min(skip + first, total);
    const nodes = end <= start.length ? start.slice(skip, end) : await more({ skip, first });
    return { nodes, totalCount: total, pageInfo: { hasNextPage: end < total, endCursor: String(end) } };
  };
  return pagedList(fetch, { name, columns, isFixed: true });
}
