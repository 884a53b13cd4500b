// The one way to show a list. A long one grows page by page, and the address remembers how far.

import { amendAddress, currentAddress } from "./address.js";
import { button, card, html, note, replace } from "./dom.js";
import { loading } from "./load.js";
import { readMore, readOn, readStart } from "./pages.js";
import { lastKnownChangeset } from "./server.js";

/** @import { Child } from "./dom.js" */
/** @import { Fetch } from "./pages.js" */

/**
 * @template Item
 * @typedef {object} Column
 * @property {Child} heading
 * @property {(item: Item) => Child} cell
 * @property {"ascending" | "descending"} [sorted]
 */

/** @typedef {import("./pages.js").Paging} Paging */

/** Stands in for the list of something that has gone meanwhile. */
export const EMPTY_PAGE = { nodes: [], totalCount: 0, pageInfo: { hasNextPage: false } };

const PAGE_SIZE = 50;
/** "Show all" adds at most so many rows, as a browser grows slow with more. */
const LARGE_PAGE_SIZE = 10_000;

/**
 * @template Item
 * @param {Fetch<Item>} fetch Give its parameter a type, or `Item` becomes `any`.
 * @param {object} list
 * @param {string} list.name What the items are. No two lists of a page have the same name.
 * @param {NoInfer<Column<Item>[]>} list.columns
 * @param {Child} [list.empty] What to say if there is no item.
 * @param {boolean} [list.isFixed] No write can move its items, as with the changes of a changeset.
 */
export function pagedList(fetch, { name, columns, empty = "None.", isFixed = false }) {
  const key = `shown.${name}`;
  return loading(async () => {
    const restored = Math.max(Number(currentAddress().parameters.get(key)) || 0, PAGE_SIZE);
    let reading = await readStart(fetch, isFixed ? PAGE_SIZE : restored, lastKnownChangeset());
    if (isFixed) reading = { ...reading, ...(await readOn(fetch, reading, restored)) };
    if (reading.nodes.length === 0) return [html("p", { class: "muted empty" }, empty)];

    const body = html("tbody", {}, rows(reading.nodes, columns));
    const footer = html("div", { class: "bar footer" });

    /** @param {number} added */
    const grow = async (added) => {
      const start = reading;
      const shown = start.nodes.length;
      const more = isFixed
        ? { isAnew: false, reading: { ...start, ...(await readOn(fetch, start, shown + added)) } }
        : await readMore(fetch, start, shown + added);
      // An attempt that hung may end after the one that took its place.
      if (!body.isConnected || reading !== start) return [];
      reading = more.reading;
      if (more.isAnew) replace(body, rows(reading.nodes, columns));
      else for (const row of rows(reading.nodes.slice(shown), columns)) body.append(row);
      amendAddress({ [key]: String(reading.nodes.length) });
      showFooter(more.isAnew && "The data has changed meanwhile, so all these rows were read again.");
      const firstNew = body.rows[shown] ?? body.rows[body.rows.length - 1];
      firstNew?.setAttribute("tabindex", "-1");
      firstNew?.focus();
      return [];
    };

    /** @param {string | false} remark */
    const showFooter = (remark) => {
      const { nodes, totalCount, pageInfo, isTorn } = reading;
      const rest = totalCount - nodes.length;
      const more = (/** @type {string} */ label, /** @type {number} */ added) =>
        button(label, () =>
          replace(
            footer,
            loading(() => grow(added)),
          ),
        );
      const allLabel = rest > LARGE_PAGE_SIZE ? `Show ${LARGE_PAGE_SIZE.toLocaleString()} more` : "Show all";
      replace(
        footer,
        pageInfo.hasNextPage && [more("Show more", PAGE_SIZE), rest > PAGE_SIZE && more(allLabel, LARGE_PAGE_SIZE)],
        totalCount > PAGE_SIZE && note(nodes.length, " of ", totalCount),
        isTorn ? note("The data keeps changing, so some rows may be missing or repeated.") : remark && note(remark),
      );
    };
    showFooter(false);
    return [frame(name, columns, body), footer];
  });
}

/**
 * A list whose items are all at hand.
 * @template Item
 * @param {string} name
 * @param {Item[]} items
 * @param {NoInfer<Column<Item>[]>} columns
 */
export function list(name, items, columns) {
  return items.length
    ? frame(name, columns, html("tbody", {}, rows(items, columns)))
    : html("p", { class: "muted empty" }, "None.");
}

/**
 * @template Item
 * @param {string} name
 * @param {Column<Item>[]} columns
 * @param {HTMLElement} body
 */
function frame(name, columns, body) {
  const headings = columns.map(({ heading, sorted }) => html("th", { scope: "col", "aria-sort": sorted }, heading));
  return card(name, html("table", {}, html("thead", {}, html("tr", {}, headings)), body));
}

/**
 * @template Item
 * @param {Item[]} items
 * @param {Column<Item>[]} columns
 */
function rows(items, columns) {
  return items.map((item) => {
    // On a narrow screen the cells stand one below the other, each with its label.
    const cells = columns.map(({ heading, cell }) => {
      const content = html("div", {}, cell(item));
      return html("td", { "data-label": typeof heading === "string" && heading }, content);
    });
    return html("tr", {}, cells);
  });
}
