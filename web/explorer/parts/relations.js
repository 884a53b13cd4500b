// Relations and their masks, as a line of text and with the way to mend them.

import { address } from "../core/address.js";
import { ask } from "../core/api.js";
import { html } from "../core/dom.js";
import { withKey } from "./changes.js";
import { ciLink } from "./links.js";

/** @import { Query } from "../core/api.js" */
/** @import { RelationMasksQuery } from "../../test/generated/explorer.js" */

/** @typedef {{fromID: string, predicate: string, toID: string, key?: string | null}} Edge */

/** @type {Query<RelationMasksQuery>} */
const MASKS = /* GraphQL */ `query RelationMasks($cis: [ID!]!) {
  relationMasks(cis: $cis) { fromID predicate toID key layer { id } }
}`;

/** @param {string[]} cis */
export async function masksOf(cis) {
  return (await ask(MASKS, { cis })).relationMasks;
}

/** @param {Edge} edge */
export function relationText(edge) {
  return [ciLink(edge.fromID), ` ${withKey(edge)} `, ciLink(edge.toID)];
}

/**
 * @param {Edge} edge
 * @param {string | undefined} holder The manual layer whose relation or mask is to go. Without one, it is to be hidden.
 * @param {string} text
 */
export function mendingLink({ fromID, predicate, toID, key }, holder, text) {
  const href = address("relation", { from: fromID, predicate, to: toID, key, holder });
  return html("a", { href, "aria-label": `${text} ${predicate}` }, text);
}
