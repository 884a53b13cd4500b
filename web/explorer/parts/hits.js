// Finds CIs by words, and tells the hits apart.

import { view } from "../core/address.js";
import { ask } from "../core/api.js";
import { html, note } from "../core/dom.js";
import { pagedList } from "../core/list.js";
import { loading } from "../core/load.js";
import { parentAmong } from "./dependence.js";
import { ciLink, layerTag } from "./links.js";
import { excerpt } from "./text.js";

/** @import { Query } from "../core/api.js" */
/** @import { Column } from "../core/list.js" */
/** @import { HitFragment as Hit, SearchQuery } from "../../test/generated/explorer.js" */

/** @type {Query<SearchQuery>} */
const SEARCH = /* GraphQL */ `query Search($where: CIFilter, $layers: [ID!], $asOf: AsOf, $first: Int!, $after: String) {
  cis(where: $where, layers: $layers, asOf: $asOf, first: $first, after: $after) {
    totalCount pageInfo { hasNextPage endCursor } nodes { ...Hit }
  }
}
fragment Hit on CI {
  id name attributes { name value { type values } } sources { layer { id } }
  incoming: relations(direction: INCOMING, first: 20) { nodes { predicate from { id name } } }
  outgoing: relations(direction: OUTGOING, first: 20) { nodes { predicate to { id name } } }
}`;

/** The attributes in which sources say what a CI is. */
const TYPE_ATTRIBUTES = ["_class", "_type", "ansible.type", "insight_discovery.type", "type", "kind"];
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
    const hits = pagedList(inRanks(isLoose ? loose : strict, words.join(" ")), {
      name: "Hits",
      columns: [
        { heading: "CI", cell: (hit) => ciLink(hit.id, hit.name) },
        { heading: "Type", cell: typeOf },
        { heading: "Belongs to", cell: parentOf },
        { heading: "Match", cell: (hit) => matches(hit, words) },
        {
          heading: "Layers",
          cell: (hit) =>
            html(
              "div",
              { class: "line" },
              hit.sources.map((it) => layerTag(it.layer)),
            ),
        },
        ...moreColumns,
      ],
      empty: "No CI fits.",
    });
    return [isLoose && note("No CI has all these words, so those of related CIs count too."), hits];
  });
}

/**
 * Lists first the hits that have exactly this name, then those whose name has it, and then the others.
 * @param {object} filter
 * @param {string} name
 * @returns {import("../core/pages.js").Fetch<Hit>}
 */
function inRanks(filter, name) {
  const named = (/** @type {object} */ test) => ({ attribute: { name: "__name", caseInsensitive: true, ...test } });
  const exact = named({ equals: name });
  const partial = named({ contains: name });
  const ranks = [exact, { and: [partial, { not: exact }] }, { not: partial }];
  // A cursor has the rank at which to go on, and the place within that.
  return async ({ first, after }) => {
    const start = after ? JSON.parse(after) : { rank: 0, after: null };
    /** @type {Hit[]} */
    const nodes = [];
    let totalCount = 0;
    let next = null;
    for (const [rank, condition] of ranks.entries()) {
      const page = {
        first: rank < start.rank ? 0 : first - nodes.length,
        after: rank === start.rank ? start.after : null,
      };
      const { cis } = await ask(SEARCH, { where: { and: [filter, condition] }, ...view(), ...page });
      totalCount += cis.totalCount;
      nodes.push(...cis.nodes);
      if (rank >= start.rank && cis.pageInfo.hasNextPage) next ??= { rank, after: cis.pageInfo.endCursor };
    }
    return { nodes, totalCount, pageInfo: { hasNextPage: next !== null, endCursor: JSON.stringify(next) } };
  };
}

/** @param {Hit} hit */
function typeOf({ attributes }) {
  const stated = TYPE_ATTRIBUTES.map((wanted) => attributes.find(({ name }) => name === wanted));
  return stated.find(Boolean)?.value.values.join(", ");
}

/** @param {Hit} hit */
function parentOf({ incoming, outgoing }) {
  const parent = parentAmong(incoming.nodes, outgoing.nodes);
  return parent && ciLink(parent.id, parent.name);
}

/**
 * For each word, the first value that has it.
 * @param {Hit} hit
 * @param {string[]} words
 */
function matches({ attributes }, words) {
  const texts = attributes.filter(({ value }) => value.type !== "IMAGE");
  const items = texts.flatMap(({ name, value }) => value.values.map((text) => ({ name, text })));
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
