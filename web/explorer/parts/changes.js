// Shows changes: those of a changeset, of a CI's history, and of a dry run.

import { html, note } from "../core/dom.js";
import { list } from "../core/list.js";
import { changesetLink, ciLink, layerTag, status } from "./links.js";
import { comparedValue, VALUE } from "./values.js";

/** @import { Column } from "../core/list.js" */
/** @import * as Api from "../../test/generated/explorer.js" */

export const CHANGE = /* GraphQL */ `fragment Change on Change {
  ... on AttributeChange { kind ciID ciName name before { ...Value } after { ...Value } }
  ... on RelationChange {
    kind fromID fromName predicate isMask toID toName key attributes { name before { ...Value } after { ...Value } }
  }
} ${VALUE}`;

export const COUNTS = /* GraphQL */ `fragment Counts on ChangeCounts {
  cisCreated attributesAdded attributesChanged attributesRemoved relationsAdded relationsChanged relationsRemoved
}`;

export const LAYER_CHANGE = /* GraphQL */ `fragment LayerChange on LayerMerge {
  layer { id latestChangeset { id } } changeset { id } counts { ...Counts } changes(first: 5000) { ...Change }
} ${COUNTS} ${CHANGE}`;

export const STORED = /* GraphQL */ `fragment Stored on Changeset {
  id counts { ...Counts } changes { nodes { ...Change } }
} ${COUNTS} ${CHANGE}`;

const SHOWN_CHANGES = 100;
const NO_COUNTS = {
  cisCreated: 0,
  attributesAdded: 0,
  attributesChanged: 0,
  attributesRemoved: 0,
  relationsAdded: 0,
  relationsChanged: 0,
  relationsRemoved: 0,
};

/**
 * The reply of `edit` or `revert`, in the form that their dry runs have.
 * @param {string} layer
 * @param {Api.StoredFragment | null | undefined} changeset
 * @returns {Api.LayerChangeFragment}
 */
export function storedChange(layer, changeset) {
  const counts = changeset?.counts ?? NO_COUNTS;
  return { layer: { id: layer }, changeset: changeset ?? null, counts, changes: changeset?.changes.nodes ?? [] };
}

/** @type {Column<Api.ChangeFragment>[]} */
export const CHANGE_COLUMNS = [
  { heading: "Change", cell: (change) => status(change.kind) },
  { heading: "CI", cell: (change) => "ciID" in change && ciLink(change.ciID, change.ciName) },
  { heading: "Difference", cell: difference },
];

/** @param {Api.ChangeFragment} change */
export function difference(change) {
  if ("predicate" in change) {
    const from = ciLink(change.fromID, change.fromName);
    const to = ciLink(change.toID, change.toName);
    const attributes = change.attributes.map((it) => html("div", {}, valueDifference(it)));
    return [from, ` ${withKey(change)} `, to, change.isMask && " (masked)", ...attributes];
  }
  return valueDifference(change);
}

/** @param {{predicate: string, key?: string | null}} relation */
export function withKey({ predicate, key }) {
  return key ? `${predicate}#${key}` : predicate;
}

/** @param {{name: string, before?: Api.ValueFragment | null, after?: Api.ValueFragment | null}} change */
function valueDifference({ name, before, after }) {
  return [
    html("span", { class: "name" }, `${name}: `),
    before && html("del", {}, comparedValue(before, after)),
    before && after && " → ",
    ...(after ? comparedValue(after, before) : []),
  ];
}

/** @param {Api.CountsFragment} counts */
export function totals(counts) {
  return {
    added: counts.attributesAdded + counts.relationsAdded,
    changed: counts.attributesChanged + counts.relationsChanged,
    removed: counts.attributesRemoved + counts.relationsRemoved,
  };
}

/** @param {Api.LayerChangeFragment} change */
export function changeCount({ counts }) {
  const { added, changed, removed } = totals(counts);
  return added + changed + removed;
}

/**
 * What a write did to one layer, or would do.
 * @param {Api.LayerChangeFragment} change
 */
export function layerChange(change) {
  const { layer, changeset, counts, changes } = change;
  const all = changeCount(change);
  if (all === 0) return html("p", {}, layerTag(layer), " Nothing differs.");
  const { added, changed, removed } = totals(counts);
  const summary = [
    counts.cisCreated > 0 && `${counts.cisCreated.toLocaleString()} new ${counts.cisCreated === 1 ? "CI" : "CIs"}; `,
    `${added.toLocaleString()} added, ${changed.toLocaleString()} changed, `,
    html("span", { class: removed > 0 && "status REMOVED" }, removed, " removed"),
  ];
  const removals = changes.filter(({ kind }) => kind === "REMOVED");
  const shown = [...removals, ...changes.filter(({ kind }) => kind !== "REMOVED")].slice(0, SHOWN_CHANGES);
  const table = list(`Changes of ${layer.id}`, shown, CHANGE_COLUMNS);
  if (!changeset) {
    // A new CI does not exist yet, and to leave the page would lose the form.
    for (const link of table.querySelectorAll("a")) link.removeAttribute("href");
  }
  return html(
    "div",
    {},
    html("p", {}, layerTag(layer), " ", summary, changeset && [", as changeset ", changesetLink(changeset)], "."),
    departures(removals),
    table,
    shown.length < all && note("These are ", shown.length, " of ", all, " changes, with removals first."),
    removals.length < removed && note(removed - removals.length, " removals are too far down to be listed here."),
  );
}

/**
 * A CI that loses its name is nearly always one that leaves the layer.
 * @param {Api.ChangeFragment[]} removals
 */
function departures(removals) {
  const names = removals.flatMap((it) => ("name" in it && it.name === "__name" ? (it.before?.values ?? []) : []));
  const listed = names.slice(0, 20).join(", ") + (names.length > 20 ? ", …" : "");
  return (
    names.length > 0 && html("p", { class: "alert" }, "CIs that lose their name here (", names.length, "): ", listed)
  );
}
