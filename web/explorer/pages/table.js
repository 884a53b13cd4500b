// A table of one kind or of all CIs, or the answer to a saved question.

import { address, searchParameters, view } from "../core/address.js";
import { ask, request } from "../core/api.js";
import { counted, html, note, pageTitle } from "../core/dom.js";
import { pagedList } from "../core/list.js";
import { loading, taskButton } from "../core/load.js";
import { rights, teamConditions } from "../core/server.js";
import { action, ciLink, mainAction, time } from "../parts/links.js";
import { value } from "../parts/values.js";
import { chart } from "../tables/charts.js";
import { tableControls } from "../tables/controls.js";
import { leadsToCis } from "../tables/paths.js";
import { deletingFold, savingFold } from "../tables/saving.js";
import { rowSelection } from "../tables/selection.js";
import {
  groupAddress,
  groupHeadings,
  isGrouped,
  parametersOf,
  rememberTable,
  rowsOf,
  savedQuestions,
  shownPart,
  tableAddress,
  tableIn,
  totalsOf,
} from "../tables/table.js";

/** @import { Query } from "../core/api.js" */
/** @import { Column, Paging } from "../core/list.js" */
/** @import { Kind, Page, Server } from "../core/server.js" */
/** @import { Row, Table } from "../tables/table.js" */
/** @import * as Api from "../../test/generated/explorer.js" */

/** @type {Query<Api.AttributeNamesQuery>} */
const ATTRIBUTE_NAMES = /* GraphQL */ `query AttributeNames($layers: [ID!], $asOf: AsOf) {
  attributeNames(layers: $layers, asOf: $asOf) { name count types }
}`;

const DEFAULT_COLUMNS = 7;
const BULKY_TYPES = ["IMAGE", "JSON", "YAML", "MULTILINE_TEXT"];
const MOST_BARS = 20;

/** @type {Page} */
export async function tablePage(parameters, server) {
  const name = parameters.get("question");
  const question = name ? (await savedQuestions()).find((it) => it.name === name) : undefined;
  if (name && !question) return [pageTitle("There is no such question"), tabs(server)];
  const table = question?.table ?? tableIn(parameters);
  const kind = server.kinds.find((it) => it.name === table.kind);
  if (table.kind && !kind) return [pageTitle("There is no such kind"), tabs(server)];
  rememberTable(question ? { question: name } : parametersOf(table));

  const choices = kind ? fieldChoices(kind) : await attributeChoices();
  const fields = [...new Set([choices.name, ...(table.fields.length ? table.fields : choices.usual)])];
  const { isAdmin, layersFor } = rights(server);
  const mayEdit = kind && (isAdmin || layersFor(kind.name).length > 0);
  const selection = mayEdit && !isGrouped(table) ? rowSelection(table) : undefined;
  const related = fields.filter((field) => kind && leadsToCis(field, kind, server.kinds));
  const idFields = new Map(related.map((field) => [field, `${field.replace(/\.name$/, "")}.ciID`]));
  const columns = isGrouped(table) ? groupColumns(table) : ciColumns(table, fields, idFields);
  const shown = shownPart({ ...table, fields });
  const withIds = shownPart({ ...table, fields: [...fields, ...new Set(idFields.values())] });
  const ofAdmin =
    isAdmin &&
    (question ? deletingFold(question.name) : savingFold({ ...table, fields: kind ? table.fields : fields }));
  return [
    pageTitle(
      question?.title ?? kind?.name ?? "All CIs",
      mayEdit && mainAction(`New ${kind.name}`, address("create", { kind: kind.name })),
    ),
    !question && kind?.description && note(kind.description),
    tabs(server, kind?.name),
    tableControls(table, { kinds: server.kinds, kind, own: choices.all }, fields, ofAdmin),
    isGrouped(table) &&
      html(
        "div",
        { class: "panel" },
        loading(() => chart(table, MOST_BARS)),
      ),
    html(
      "div",
      { class: "bar toolbar" },
      totals(table),
      kind && teamFilter(table, layersFor(kind.name)),
      selection?.link,
      downloads(shown),
    ),
    pagedList((/** @type {Paging} */ page) => rowsOf(withIds, page), {
      name: "CIs",
      columns: selection ? [selection.column, ...columns] : columns,
      empty: "No CI fits.",
    }),
  ];
}

/**
 * Leads to the rows that the caller may change, if one condition says which those are.
 * @param {Table} table
 * @param {Server["layers"]} layers
 */
function teamFilter(table, layers) {
  const conditions = new Set(layers.flatMap((layer) => teamConditions(layer, table.kind ?? "")));
  const [condition = ""] = conditions;
  const isUseful = conditions.size === 1 && !table.where.includes(condition);
  return isUseful && action("Only your team's", tableAddress(table, { where: [...table.where, condition] }));
}

/** @param {Kind} kind */
function fieldChoices({ fieldDefinitions }) {
  const all = fieldDefinitions.map(({ name }) => name);
  return { name: "name", all, usual: all };
}

/** `name` is the column that names a row's CI, and `usual` those that are shown until the user chooses. */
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

/** @param {Table} table */
function totals(table) {
  return loading(async () => {
    const { count, sums } = await totalsOf(table);
    return [html("strong", {}, counted(count, "CI")), sums.map(({ name, text }) => ` · sum of ${name}: ${text}`)];
  });
}

/**
 * A heading that sorts by its column, and on a second click the other way.
 * @param {Table} table
 * @param {{name: string, title: string, position: number}} column
 * @returns {Omit<Column<Row>, "cell">}
 */
function sorting(table, { name, title, position }) {
  const [order] = table.sort;
  const sorted = order === name ? "ascending" : order === `${name}:desc` ? "descending" : undefined;
  const href = tableAddress(table, { sort: [sorted === "ascending" ? `${name}:desc` : name] });
  return { heading: html("a", { href, id: `sort-${position}` }, title), sorted };
}

/**
 * @param {Table} table
 * @param {string[]} fields
 * @param {Map<string, string>} idFields For each that names other CIs, the one with their IDs. Those cells come last.
 * @returns {Column<Row>[]}
 */
function ciColumns(table, fields, idFields) {
  const unshown = [...new Set(idFields.values())];
  return fields.map((name, position) => {
    const title = position === 0 && !table.kind ? "CI" : name;
    return {
      ...(name === "ciID" ? { heading: html("span", {}, title) } : sorting(table, { name, title, position })),
      cell: ({ ciID, cells }) => {
        const shown = cells[position];
        const idField = idFields.get(name);
        const ids = idField ? cells[fields.length + unshown.indexOf(idField)]?.values : undefined;
        // If some have no name, the names and the IDs cannot be paired.
        if (ids && ids.length === shown?.values.length) {
          return html(
            "div",
            { class: "line" },
            ids.map((id, place) => ciLink(id, shown.values[place])),
          );
        }
        if (position > 0 || !ciID) return shown && value(shown.type === "JSON" ? { ...shown, type: "TEXT" } : shown);
        return ciLink(ciID, name === "ciID" ? null : shown?.values[0]);
      },
    };
  });
}

/**
 * A group's cells are its time in a series, its key, its count and its sums.
 * @param {Table} table
 * @returns {Column<Row>[]}
 */
function groupColumns(table) {
  /** @type {Column<Row>[]} */
  const columns = groupHeadings(table).map((name, position) => ({
    ...sorting(table, { name, title: name, position }),
    cell: ({ cells }) => {
      const shown = cells[position];
      if (!shown) return html("em", { class: "muted" }, "none");
      return table.since && position === 0 ? time(shown.values[0] ?? "") : value(shown);
    },
  }));
  return [...columns, { heading: "Rows", cell: (row) => html("a", { href: groupAddress(table, row) }, "Its CIs") }];
}

/** @param {Table} table */
function downloads(table) {
  /** @param {string} format */
  const download = async (format) => {
    const { layers, asOf } = view();
    const all = { format, bom: "true", ...parametersOf(table), layerIDs: layers, asOf: asOf?.changeset ?? asOf?.time };
    // A plain link could not send the token.
    const response = await request(`api/v1/export/table?${searchParameters(all)}`);
    const href = URL.createObjectURL(await response.blob());
    html("a", { href, download: `${table.kind ?? "cis"}.${format}` }).click();
    setTimeout(() => URL.revokeObjectURL(href), 60_000);
  };
  return [
    ...taskButton("Download CSV", () => download("csv")),
    ...taskButton("Download workbook", () => download("xlsx")),
  ];
}
