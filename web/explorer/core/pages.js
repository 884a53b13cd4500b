// Reads a long list page by page, such that all its pages show one moment.
//
// A write between two pages may move rows from one to the other, which would repeat some and skip others. So pages are
// only joined if no changeset came between them. Otherwise the list is read again from its start.

import { latestChangeset } from "./server.js";

/**
 * @template Item
 * @typedef {{nodes: Item[], totalCount: number, pageInfo: {hasNextPage: boolean, endCursor?: string | null}}} Connection
 */
/**
 * The start of a list, which was read at this changeset or after it.
 * @template Item
 * @typedef {Connection<Item> & {moment: string | undefined, isTorn?: boolean}} Reading
 */
/** @typedef {{first: number, after: string | null}} Paging */
/**
 * @template Item
 * @typedef {(page: Paging) => Promise<Connection<Item>>} Fetch
 */

/** The most rows that one request asks for. */
const STEP = 2000;
const ATTEMPTS = 3;

/**
 * Reads the first `count` items.
 * @template Item
 * @param {Fetch<Item>} fetch
 * @param {number} count
 * @param {string | undefined} moment The latest changeset that is known.
 * @returns {Promise<Reading<Item>>}
 */
export async function readStart(fetch, count, moment, attempts = ATTEMPTS) {
  const first = await fetch({ first: Math.min(count, STEP), after: null });
  const all = await readOn(fetch, first, count);
  if (all === first) return { ...first, moment };
  const now = await latestChangeset();
  if (now === moment) return { ...all, moment };
  return attempts > 1 ? readStart(fetch, count, now, attempts - 1) : { ...all, moment, isTorn: true };
}

/**
 * Reads on to `count` items. `isAnew` tells that the earlier ones were read again.
 * @template Item
 * @param {Fetch<Item>} fetch
 * @param {Reading<Item>} start
 * @param {number} count
 */
export async function readMore(fetch, start, count) {
  const longer = await readOn(fetch, start, count);
  const now = await latestChangeset();
  const isAnew = now !== start.moment || longer.totalCount !== start.totalCount;
  return { isAnew, reading: isAnew ? await readStart(fetch, count, now) : { ...start, ...longer } };
}

/**
 * @template Item
 * @param {Fetch<Item>} fetch
 * @param {Connection<Item>} start
 * @param {number} count
 */
export async function readOn(fetch, start, count) {
  let all = start;
  while (all.pageInfo.hasNextPage && all.nodes.length < count) {
    const page = await fetch({
      first: Math.min(count - all.nodes.length, STEP),
      after: all.pageInfo.endCursor ?? null,
    });
    all = { ...page, nodes: [...all.nodes, ...page.nodes] };
  }
  return all;
}
