// What a table asks. Its address has the parameters of `/api/v1/export/table`, so a download has the same rows.

import { address, view } from "../core/address.js";
import { ask } from "../core/api.js";
import { VALUE } from "../parts/values.js";

/** @import { Query } from "../core/api.js" */
/** @import { Parameters } from "../core/address.js" */
/** @import * as Api from "../../test/generated/explorer.js" */

/**
 * The schema's `TableInput`. It keeps its columns while it is grouped, for the way back to its CIs.
 * @typedef {object} Table
 * @property {string | null} [kind]
 * @property {string} text
 * @property {string[]} where
 * @property {string[]} not
 * @property {string[]} inLayer
 * @property {string[]} notInLayer
 * @property {string[]} fields
 * @property {string[]} sort
 * @property {string[]} groupBy
 * @property {string[]} sums
 * @property {string | null} [since]
 * @property {string | null} [every]
 */
/** @typedef {Api.TableQuery["table"]["rows"]["nodes"][number]} Row */

/** @type {Query<Api.TableQuery>} */
const TABLE = /* GraphQL */ `query Table($input: TableInput!, $layers: [ID!], $asOf: AsOf, $first: Int!, $after: String) {
  table(input: $input, layers: $layers, asOf: $asOf, first: $first, after: $after) {
    rows { totalCount pageInfo { hasNextPage endCursor } nodes { ciID where cells { ...Value } } }
  }
} ${VALUE}`;

/** @type {Query<Api.QuestionsQuery>} */
const QUESTIONS = /* GraphQL */ `query Questions { questions {
  name title kind table { where not inLayer notInLayer text fields sort groupBy sums since every }
} }`;

/** The saved questions that the caller may ask. */
export async function savedQuestions() {
  const { questions } = await ask(QUESTIONS);
  return questions.flatMap(({ name, title, kind, table }) =>
    table ? [{ name, title: title || name, table: /** @type {Table} */ ({ kind, ...table }) }] : [],
  );
}

/**
 * @param {URLSearchParams} parameters
 * @returns {Table}
 */
export function tableIn(parameters) {
  return {
    kind: parameters.get("kind"),
    text: parameters.get("text") ?? "",
    where: parameters.getAll("where"),
    not: parameters.getAll("not"),
    inLayer: parameters.getAll("inLayer"),
    notInLayer: parameters.getAll("notInLayer"),
    fields: parameters.getAll("field"),
    sort: parameters.getAll("sort"),
    groupBy: parameters.getAll("groupBy"),
    sums: parameters.getAll("sum"),
    since: parameters.get("since"),
    every: parameters.get("every"),
  };
}

/**
 * @param {Table} table
 * @returns {Parameters}
 */
export function parametersOf({ fields, sums, ...others }) {
  return { ...others, field: fields, sum: sums };
}

/**
 * @param {Table} table
 * @param {Partial<Table>} changes
 * @param {Parameters} others Such as another view.
 */
export function tableAddress(table, changes = {}, others = {}) {
  return address("table", { ...parametersOf({ ...table, ...changes }), ...others });
}

/** @param {Table} table */
export function isGrouped({ groupBy, since }) {
  return groupBy.length > 0 || Boolean(since);
}

/**
 * The names by which its groups can be sorted, in the order of their cells.
 * @param {Table} table
 */
export function groupHeadings({ since, groupBy, sums }) {
  const own = (/** @type {string} */ name) => (groupBy.includes(name) ? `${name}()` : name);
  return [...(since ? [own("time")] : []), ...groupBy, own("count"), ...sums.map((name) => `sum(${name})`)];
}

/**
 * The table as the server takes it, which makes either rows of CIs or rows of groups.
 * @param {Table} table
 * @returns {Table}
 */
export function shownPart(table) {
  const sortedBy = (/** @type {string} */ order) => order.replace(/:(asc|desc)$/i, "");
  const ofGroups = groupHeadings(table);
  if (isGrouped(table)) {
    return {
      ...table,
      fields: [],
      sort: table.sort.filter((order) => [...ofGroups, ...table.sums].includes(sortedBy(order))),
    };
  }
  const isOfGroups = (/** @type {string} */ name) =>
    /^(count|time)(\(\))?$|^sum\(/.test(name) && !table.fields.includes(name);
  return { ...table, sums: [], every: null, sort: table.sort.filter((order) => !isOfGroups(sortedBy(order))) };
}

/**
 * The table of a group's own CIs. For a row of a series, they are those of its time.
 * @param {Table} table
 * @param {Row} group
 */
export function groupAddress(table, group) {
  const own = { where: [...table.where, ...(group.where ?? [])], groupBy: [], since: null, every: null };
  return tableAddress(table, own, table.since ? { asOf: group.cells[0]?.values[0] } : {});
}

/**
 * @param {Partial<Table> & {cis?: string[]}} input
 * @param {{first: number, after?: string | null}} page
 * @param {Partial<ReturnType<typeof view>>} within
 */
export async function rowsOf(input, page, within = view()) {
  return (await ask(TABLE, { input, ...within, ...page })).table.rows;
}

/**
 * How many CIs it has, and its sums over all of them.
 * @param {Table} table
 */
export async function totalsOf(table) {
  // With sums, all CIs are one group, whose first cell is the count.
  const hasSums = table.sums.length > 0;
  const input = { ...table, fields: hasSums ? [] : ["ciID"], sort: [], groupBy: [], since: null, every: null };
  const rows = await rowsOf(input, { first: hasSums ? 1 : 0 });
  const [count, ...sums] = rows.nodes[0]?.cells ?? [];
  return {
    count: hasSums ? Number(count?.values[0] ?? 0) : rows.totalCount,
    sums: table.sums.map((name, position) => ({ name, text: sums[position]?.values[0] ?? "none" })),
  };
}

/**
 * Notes the table that is open, so that a changeset can lead to the same one in the past.
 * @param {Parameters} parameters
 */
export function rememberTable(parameters) {
  sessionStorage.setItem("table", JSON.stringify(parameters));
}

/** @returns {Parameters} */
export function lastTable() {
  return JSON.parse(sessionStorage.getItem("table") ?? "{}");
}
