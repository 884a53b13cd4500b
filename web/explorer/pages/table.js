// A table of one kind or of all CIs. Its parameters are those of `/api/v1/export/table`, so a download has the same rows.

import { address, changedAddress, searchParameters, view } from "../core/address.js";
import { ask, request } from "../core/api.js";
import { button, html, note, replace } from "../core/dom.js";
import { pagedList } from "../core/list.js";
import { failure, loading } from "../core/load.js";
import { ciLink } from "../parts/links.js";
import { tableControls } from "../parts/table-controls.js";
import { VALUE, value } from "../parts/values.js";

/** @import { Query } from "../core/api.js" */
/** @import { Column, Paging } from "../core/list.js" */
/** @import { Page, Server } from "../core/server.js" */
/** @import { Choices, Table } from "../parts/table-controls.js" */
/** @import * as Api from "../../test/generated/explorer.js" */

/** @typedef {Api.TableQuery["table"]["rows"]["nodes"][number]} Row */

/** @type {Query<Api.TableQuery>} */
const TABLE = /* GraphQL */ `query Table($input: TableInput!, $layers: [ID!], $asOf: AsOf, $first: Int!, $after: String) {
  table(input: $input, layers: $layers, asOf: $asOf, first: $first, after: $after) {
    rows { totalCount pageInfo { hasNextPage endCursor } nodes { ciID where cells { ...Value } } }
  }
} ${VALUE}`;

/** @type {Query<Api.AttributeNamesQuery>} */
const ATTRIBUTE_NAMES = /* GraphQL */ `query AttributeNames($layers: [ID!], $asOf: AsOf) {
  attributeNames(layers: $layers, asOf: $asOf) { name count types }
}`;

const DEFAULT_COLUMNS = 7;
const BULKY_TYPES = ["IMAGE", "JSON", "YAML", "MULTILINE_TEXT"];

/** @type {Page} */
export async function tablePage(parameters, server) {
  const kind = server.kinds.find(({ name }) => name === parameters.get("kind"));
  if (parameters.has("kind") && !kind) return [html("h1", {}, "There is no such kind"), tabs(server)];
  const choices = kind ? { name: "name", all: kind.columns, usual: kind.fields } : await attributeChoices();
  const chosen = parameters.has("field") ? parameters.getAll("field") : choices.usual;
  /** @type {Table} */
  const table = {
    kind: kind?.name,
    text: parameters.get("text") ?? "",
    where: parameters.getAll("where"),
    fields: [...new Set([choices.name, ...chosen])],
    sort: parameters.getAll("sort"),
    groupBy: parameters.getAll("groupBy"),
    sums: parameters.getAll("sum"),
  };
  return [
    html("h1", {}, kind?.name ?? "All CIs"),
    kind?.description && note(kind.description),
    tabs(server, kind?.name),
    tableControls(table, choices),
    html("div", { class: "bar" }, totals(table), downloads(table)),
    pagedList(
      async (/** @type {Paging} */ page) =>
        (await ask(TABLE, { input: shownPart(table), ...view(), ...page })).table.rows,
      {
        name: "CIs",
        columns: table.groupBy.length ? groupColumns(table) : ciColumns(table),
        empty: "No CI fits.",
      },
    ),
  ];
}

/** @returns {Promise<Choices>} */
async function attributeChoices() {
  const { attributeNames } = await ask(ATTRIBUTE_NAMES, view());
  const all = attributeNames.map(({ name }) => name);
  const compact = attributeNames.filter(({ types }) => !types.some((type) => BULKY_TYPES.includes(type)));
  const commonest = compact.sort((a, b) => b.count - a.count).slice(0, DEFAULT_COLUMNS);
  return { name: all.includes("__name") ? "__name" : "ciID", all, usual: commonest.map(({ name }) => name) };
}

/**
 * @param {Server} server
 * @param {string} [current]
 */
function tabs({ kinds }, current) {
  const links = [undefined, ...kinds.map(({ name }) => name)].map((kind) =>
    html("a", { href: address("table", { kind }), "aria-current": kind === current && "page" }, kind ?? "All CIs"),
  );
  return kinds.length > 0 && html("nav", { class: "tabs", "aria-label": "Kinds" }, links);
}

/**
 * The server makes either rows of CIs or rows of groups.
 * @param {Table} table
 * @returns {Table}
 */
function shownPart(table) {
  return table.groupBy.length ? { ...table, fields: [], sort: [] } : { ...table, sums: [] };
}

/** @param {Table} table */
function totals(table) {
  return loading(async () => {
    // With sums, all CIs are one group, whose first cell is the count.
    const input = { ...table, fields: table.sums.length ? [] : table.fields.slice(0, 1), sort: [], groupBy: [] };
    const { rows } = (await ask(TABLE, { input, ...view(), first: 1 })).table;
    const [ofGroup, ...sums] = rows.nodes[0]?.cells ?? [];
    const count = table.sums.length ? Number(ofGroup?.values[0] ?? 0) : rows.totalCount;
    const sumTexts = table.sums.map((name, position) => ` · sum of ${name}: ${sums[position]?.values[0] ?? "none"}`);
    return [html("strong", {}, count, count === 1 ? " CI" : " CIs"), sumTexts];
  });
}

/**
 * @param {Table} table
 * @returns {Column<Row>[]}
 */
function ciColumns({ kind, fields, sort }) {
  return fields.map((field, position) => {
    const sorted = sort[0] === field ? "ascending" : sort[0] === `${field}:desc` ? "descending" : undefined;
    const title = position === 0 && !kind ? "CI" : field;
    const href = changedAddress({ sort: sorted === "ascending" ? `${field}:desc` : field });
    const isSortable = field !== "ciID";
    return {
      heading: isSortable ? html("a", { href, id: `sort-${position}` }, title) : html("span", {}, title),
      sorted,
      cell: ({ ciID, cells }) => {
        const shown = cells[position];
        if (position > 0 || !ciID) return shown && value(shown);
        return ciLink(ciID, field === "ciID" ? null : shown?.values[0]);
      },
    };
  });
}

/**
 * A group's cells are its key, its count and its sums.
 * @param {Table} table
 * @returns {Column<Row>[]}
 */
function groupColumns(table) {
  const headings = [...table.groupBy, "count", ...table.sums.map((name) => `sum of ${name}`)];
  /** @type {Column<Row>[]} */
  const columns = headings.map((heading, position) => ({
    heading,
    cell: ({ cells }) => (cells[position] ? value(cells[position]) : html("em", { class: "muted" }, "none")),
  }));
  return [...columns, { heading: "Filter", cell: (row) => groupFilter(table, row) }];
}

/**
 * @param {Table} table
 * @param {Row} group
 */
function groupFilter(table, group) {
  const where = [...table.where, ...(group.where ?? [])];
  return html("a", { href: changedAddress({ groupBy: null, where }) }, "CIs with this value");
}

/** @param {Table} table */
function downloads(table) {
  const progress = html("span", {});
  /** @param {string} format */
  const download = async (format) => {
    replace(progress, html("span", { class: "loading", role: "status" }, "Loading…"));
    try {
      // A plain link could not send the token.
      const response = await request(`api/v1/export/table?${exportParameters(shownPart(table), format)}`);
      const href = URL.createObjectURL(await response.blob());
      html("a", { href, download: `${table.kind ?? "cis"}.${format}` }).click();
      setTimeout(() => URL.revokeObjectURL(href), 60_000);
      replace(progress);
    } catch (error) {
      replace(progress, failure(/** @type {Error} */ (error)));
    }
  };
  return [button("Download CSV", () => download("csv")), button("Download workbook", () => download("xlsx")), progress];
}

/**
 * @param {Table} table
 * @param {string} format
 */
function exportParameters({ kind, text, where, fields, sort, groupBy, sums }, format) {
  const { layers, asOf } = view();
  const moment = asOf?.changeset ?? asOf?.time;
  const all = { format, kind, text, where, field: fields, sort, groupBy, sum: sums, layerIDs: layers, asOf: moment };
  return searchParameters(all);
}
