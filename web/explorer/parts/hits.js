// Finds CIs by words, and tells the hits apart.

import { view } from "../core/address.js";
import { ask } from "../core/api.js";
import { html, note } from "../core/dom.js";
import { pagedList } from "../core/list.js";
import { loading } from "../core/load.js";
import { holdsItsEnd } from "./dependence.js";
import { ciLink } from "./links.js";
import { excerpt } from "./text.js";

/** @import { Query } from "../core/api.js" */
/** @import { Column, Paging } from "../core/list.js" */
/** @import { HitFragment as Hit, SearchQuery } from "../../test/generated/explorer.js" */

/** @type {Query<SearchQuery>} */
const SEARCH = /* GraphQL */ `query Search($where: CIFilter, $layers: [ID!], $asOf: AsOf, $first: Int!, $after: String) {
  cis(where: $where, layers: $layers, asOf: $asOf, first: $first, after: $after) {
    totalCount pageInfo { hasNextPage endCursor } nodes { ...Hit }
  }
}
fragment Hit on CI {
  id name attributes { name value { values } }
  incoming: relations(direction: INCOMING, first: 5) { nodes { predicate from { id name } } }
  outgoing: relations(direction: OUTGOING, first: 5) { nodes { predicate to { id name } } }
}`;

/** The attributes in which sources say what a CI is. */
const TYPE_ATTRIBUTES = ["_type", "ansible.type", "insight_discovery.type", "type", "kind"];
const UUID = /^[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}$/i;

/**
 * A CI must have each word in some value. If none has, a related CI may have the rest, so "eth0 web-1" finds one port.
 * @param {string} text
 * @param {Column<Hit>[]} [moreColumns]
 */
export function hitList(text, moreColumns = []) {
  const words = text.split(/\s+/).filter(Boolean);
  const own = words.map((word) => ({ text: word }));
  const strict = UUID.test(text) ? { or: [{ ids: [text] }, { text }] } : { and: own };
  const loose = { and: [{ or: own }, ...own.map((word) => ({ or: [word, { relation: { other: word } }] }))] };
  return loading(async () => {
    const isLoose =
      words.length > 1 && (await ask(SEARCH, { where: strict, ...view(), first: 0 })).cis.totalCount === 0;
    const hits = pagedList(
      async (/** @type {Paging} */ page) =>
        (await ask(SEARCH, { where: isLoose ? loose : strict, ...view(), ...page })).cis,
      {
        name: "Hits",
        columns: [
          { heading: "CI", cell: (hit) => ciLink(hit.id, hit.name) },
          { heading: "Type", cell: typeOf },
          { heading: "Belongs to", cell: parentOf },
          { heading: "Match", cell: (hit) => matches(hit, words) },
          ...moreColumns,
        ],
        empty: "No CI fits.",
      },
    );
    return [isLoose && note("No CI has all these words, so those of related CIs count too."), hits];
  });
}

/** @param {Hit} hit */
function typeOf({ attributes }) {
  const stated = TYPE_ATTRIBUTES.map((wanted) => attributes.find(({ name }) => name === wanted));
  return stated.find(Boolean)?.value.values.join(", ");
}

/** @param {Hit} hit */
function parentOf({ incoming, outgoing }) {
  const holder = incoming.nodes.find(({ predicate }) => holdsItsEnd(predicate))?.from;
  const parent = holder ?? outgoing.nodes.find(({ predicate }) => !holdsItsEnd(predicate))?.to;
  return parent && ciLink(parent.id, parent.name);
}

/**
 * For each word, the first value that has it.
 * @param {Hit} hit
 * @param {string[]} words
 */
function matches({ attributes }, words) {
  const items = attributes.flatMap(({ name, value }) => value.values.map((text) => ({ name, text })));
  return words.map((word) => {
    const pattern = new RegExp(`(${word.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&")})`, "iu");
    const found = items.find(({ text }) => pattern.test(text));
    if (!found) return null;
    // Splitting by a group puts the matches at the odd positions.
    const parts = excerpt(found.text, found.text.search(pattern), 80).split(pattern);
    const marked = parts.map((part, position) => (position % 2 ? html("mark", {}, part) : part));
    const name = found.name === "__name" ? "name" : found.name;
    return html("div", { class: "name" }, html("span", { class: "muted" }, `${name}: `), marked);
  });
}
