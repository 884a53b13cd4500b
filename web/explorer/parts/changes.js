// Shows single changes: those of a changeset, of a CI's history, and of a dry run.

import { ask } from "../core/api.js";
import { html } from "../core/dom.js";
import { EMPTY_PAGE, pagedList } from "../core/list.js";
import { valueDifference } from "./difference.js";
import { ciLink, status } from "./links.js";
import { VALUE } from "./values.js";

/** @import { Query } from "../core/api.js" */
/** @import { Column, Paging } from "../core/list.js" */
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

/** @type {Query<Api.ChangesQuery>} */
const CHANGES = /* GraphQL */ `query Changes(
  $id: ID!, $kinds: [ChangeKind!], $attributes: [String!], $predicates: [String!], $first: Int!, $after: String
) {
  changeset(id: $id) {
    changes(kinds: $kinds, attributes: $attributes, predicates: $predicates, first: $first, after: $after) {
      totalCount pageInfo { hasNextPage endCursor } nodes { ...Change }
    }
  }
} ${CHANGE}`;

/**
 * @param {string} name
 * @param {{id: string, kinds?: string[], attributes?: string[], predicates?: string[]}} changeset
 */
export function changeList(name, changeset) {
  return pagedList(
    async (/** @type {Paging} */ page) =>
      (await ask(CHANGES, { ...changeset, ...page })).changeset?.changes ?? EMPTY_PAGE,
    { name, columns: changeColumns(ciLink), isFixed: true },
  );
}

/**
 * @param {typeof ciLink} showCi
 * @returns {Column<Api.ChangeFragment>[]}
 */
export function changeColumns(showCi) {
  return [
    { heading: "Change", cell: (change) => status(change.kind) },
    { heading: "CI", cell: (change) => "ciID" in change && showCi(change.ciID, change.ciName) },
    { heading: "Difference", cell: (change) => difference(change, showCi) },
  ];
}

/** @param {Api.ChangeFragment} change */
export function difference(change, showCi = ciLink) {
  if ("predicate" in change) {
    const from = showCi(change.fromID, change.fromName);
    const to = showCi(change.toID, change.toName);
    const attributes = change.attributes.map((it) => html("div", {}, attributeDifference(it)));
    return [from, ` ${withKey(change)} `, to, change.isMask && " (masked)", ...attributes];
  }
  return attributeDifference(change);
}

/** @param {{predicate: string, key?: string | null}} relation */
export function withKey({ predicate, key }) {
  return key ? `${predicate}#${key}` : predicate;
}

/** @param {{name: string, before?: Api.ValueFragment | null, after?: Api.ValueFragment | null}} change */
function attributeDifference({ name, before, after }) {
  return [html("span", { class: "name" }, `${name}: `), ...valueDifference(before, after)];
}

/** @param {Api.CountsFragment} counts */
export function totals(counts) {
  return {
    added: counts.attributesAdded + counts.relationsAdded,
    changed: counts.attributesChanged + counts.relationsChanged,
    removed: counts.attributesRemoved + counts.relationsRemoved,
  };
}

/** @param {Api.CountsFragment} counts */
export function changeCount(counts) {
  const { added, changed, removed } = totals(counts);
  return added + changed + removed;
}
