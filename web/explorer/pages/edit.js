// The forms that a kind gives: for a new CI, for one CI, and for many rows of a table.

import { address, view } from "../core/address.js";
import { ask } from "../core/api.js";
import { counted, html, note, pageTitle, warning } from "../core/dom.js";
import { list } from "../core/list.js";
import { rights, teamConditions } from "../core/server.js";
import { editableLayers, layerChoice, noLayer } from "../forms/layers.js";
import { fieldOfMany, fieldOfOne, newField, relationOfMany, relationOfOne } from "../forms/rows.js";
import { FIELD } from "../parts/attributes.js";
import { action, lastName, mainAction } from "../parts/links.js";
import { mendingForm } from "../parts/mend.js";
import { LAYER_CHANGE, layerChanges, previewOf } from "../parts/report.js";
import { lastTable, rowsOf, tableIn } from "../tables/table.js";

/** @import { Query } from "../core/api.js" */
/** @import { Kind, Page, Server } from "../core/server.js" */
/** @import { FieldRow, Relation, RelationRow } from "../forms/rows.js" */
/** @import * as Api from "../../test/generated/explorer.js" */

/** @type {Query<Api.CreateCiMutation>} */
const CREATE = /* GraphQL */ `mutation CreateCi(
  $input: KindChangeInput!, $dryRun: Boolean!, $previewID: ID, $skip: Int!, $first: Int!
) {
  createCI(input: $input, dryRun: $dryRun, previewID: $previewID) { ...LayerChange }
} ${LAYER_CHANGE}`;

/** @type {Query<Api.UpdateCisMutation>} */
const UPDATE = /* GraphQL */ `mutation UpdateCis(
  $cis: [ID!]!, $input: KindChangeInput!, $dryRun: Boolean!, $previewID: ID, $skip: Int!, $first: Int!
) {
  updateCIs(cis: $cis, input: $input, dryRun: $dryRun, previewID: $previewID) { ...LayerChange }
} ${LAYER_CHANGE}`;

/** @type {Query<Api.FieldsOfCiQuery>} */
const FIELDS = /* GraphQL */ `query FieldsOfCi($id: ID!) { kindsOf(ci: $id) { kind fields { ...Field } } } ${FIELD}`;

/** The server's limit. */
const MAX_CIS = 10_000;
/** A relation with more ends than this shows only their number. */
const MAX_ENDS = 30;
const NAMED_CIS = 10;
/** A change is made against all layers as they are now, whatever the view. */
const DEFAULT_VIEW = {};

/** @type {Page} */
export async function createPage(parameters, server) {
  const kind = kindCalled(server, parameters.get("kind"));
  if (!kind) return [pageTitle("There is no such kind")];
  const title = pageTitle(`New ${kind.name}`);
  const layers = rights(server).layersFor(kind.name);
  if (layers.length === 0) return [title, ...noForm(server)];

  // A team's new CI must pass its condition, so the form starts with that.
  const conditions = layers.flatMap((layer) => teamConditions(layer, kind.name));
  const equalities = conditions.map((text) => /^(\w+)\s*=([^=].*)$/.exec(text) ?? []);
  const preset = (/** @type {string} */ field) =>
    equalities.filter(([, name]) => name === field).map(([, , text = ""]) => text.trim());
  const form = kindForm(kind, {
    onward: action("Create another", address("create", { kind: kind.name })),
    layers: layers.map(({ id }) => id),
    fields: kind.fieldDefinitions.map((field) => newField(field, preset(field.name).slice(0, 1))),
    relations: relationRows(server, kind, (relation, target) => relationOfOne(relation, target, { present: [] })),
  });
  return [title, note("It goes into a manual layer, which no source overwrites."), form];
}

/** @type {Page} */
export async function changePage(parameters, server) {
  const kind = kindCalled(server, parameters.get("kind"));
  if (!kind) return [pageTitle("There is no such kind")];
  const [only, ...others] = parameters.getAll("ci");
  return only && others.length === 0 ? changeOne(only, kind, server) : changeMany(parameters, kind, server);
}

/**
 * @param {string} id
 * @param {Kind} kind
 * @param {Server} server
 */
async function changeOne(id, kind, server) {
  const [name, layers, { kindsOf }] = await Promise.all([lastName(id), editableLayers(id), ask(FIELDS, { id })]);
  const title = pageTitle(`Change ${name}`);
  const values = kindsOf.find((it) => it.kind === kind.name)?.fields;
  if (!values) return [title, warning(`It is no ${kind.name} now.`)];
  if (layers.length === 0 || view().asOf) return [title, ...noForm(server)];

  const ends = await presentEnds(id, kind);
  const manual = server.layers.filter((layer) => layer.manual).map((layer) => layer.id);
  const form = kindForm(kind, {
    cis: [id],
    onward: mainAction(`Back to ${name}`, address("ci", { id })),
    layers,
    holder: values.flatMap(({ origins }) => origins).find(({ layer }) => layers.includes(layer.id))?.layer.id,
    fields: kind.fieldDefinitions.map((field) =>
      fieldOfOne(
        field,
        values.find((it) => it.name === field.name),
        manual,
      ),
    ),
    relations: relationRows(server, kind, (relation, target) => {
      const { count = 0, ids } = ends.get(relation.name) ?? {};
      return ids ? relationOfOne(relation, target, { own: id, present: ids }) : relationOfMany(relation, target, count);
    }),
  });
  return [
    title,
    note("Only what you change is stored. It stays in its manual layer, whatever the sources send later."),
    form,
  ];
}

/**
 * @param {URLSearchParams} parameters They have the IDs of ticked rows, or else a table.
 * @param {Kind} kind
 * @param {Server} server
 */
async function changeMany(parameters, kind, server) {
  const ticked = parameters.has("ci") ? { cis: parameters.getAll("ci") } : {};
  const table = {
    ...tableIn(parameters),
    ...ticked,
    fields: ["name"],
    sort: [],
    groupBy: [],
    sums: [],
    since: null,
    every: null,
  };
  const { nodes, totalCount } = await rowsOf(table, { first: MAX_CIS });
  const title = pageTitle(`Change ${counted(totalCount, "CI")} of the kind ${kind.name}`);
  if (totalCount === 0) return [title, note("The table has no row.")];
  if (totalCount > MAX_CIS)
    return [title, warning(`At most ${counted(MAX_CIS, "CI")} can be changed at once. Add a filter.`)];
  const layers = rights(server)
    .layersFor(kind.name)
    .map(({ id }) => id);
  if (layers.length === 0) return [title, ...noForm(server)];

  const names = nodes.slice(0, NAMED_CIS).map(({ ciID, cells }) => cells[0]?.values[0] ?? ciID);
  const form = kindForm(kind, {
    onward: mainAction("Back to the table", address("table", lastTable())),
    cis: nodes.flatMap(({ ciID }) => ciID ?? []),
    layers,
    fields: kind.fieldDefinitions.map(fieldOfMany),
    relations: relationRows(server, kind, (relation, target) => relationOfMany(relation, target)),
  });
  const rest = totalCount > names.length && `, and ${(totalCount - names.length).toLocaleString()} more`;
  return [title, html("p", {}, names.join(", "), rest), note("What you leave empty stays as it is."), form];
}

/**
 * @param {Kind} kind
 * @param {object} form
 * @param {string[]} [form.cis] Without them, it creates one.
 * @param {string[]} form.layers
 * @param {string} [form.holder] The layer that is chosen at first.
 * @param {FieldRow[]} form.fields
 * @param {RelationRow[]} form.relations
 * @param {HTMLElement} form.onward
 */
function kindForm(kind, { cis, layers, holder, fields, relations, onward }) {
  const grid = (/** @type {{element: HTMLElement}[]} */ rows) =>
    html(
      "div",
      { class: "form-grid" },
      rows.map((row) => row.element),
    );
  return mendingForm({
    controls: [
      html("h2", {}, "Fields"),
      grid(fields),
      relations.length > 0 && [html("h2", {}, "Relations"), grid(relations)],
      layerChoice(layers, holder),
    ],
    send: async (entries, run) => {
      const ofFields = fields.flatMap((row) => row.wishes(entries));
      const ofRelations = relations.flatMap((row) => row.wishes(entries));
      const input = {
        layer: entries.text("layer"),
        kind: kind.name,
        fields: ofFields.map((wish) => wish.input),
        relations: ofRelations.map((wish) => wish.input),
      };
      const change = cis
        ? (await ask(UPDATE, { cis, input, ...run })).updateCIs
        : (await ask(CREATE, { input, ...run })).createCI;
      return { wishes: [...ofFields, ...ofRelations], changes: [change] };
    },
    // The layer's own changes speak of attributes and masks, so the form's words come before them.
    show: ({ wishes, changes }, more) => {
      const { totals, details } = layerChanges(changes, async (excerpt) => (await more(excerpt)).changes);
      const asRead = list("How it reads afterwards", wishes, [
        { heading: "Field", cell: ({ input }) => input.name },
        { heading: "Afterwards", cell: ({ words }) => html("span", { class: "value" }, ...words) },
      ]);
      return { totals: [details.length > 0 && asRead, ...totals], details };
    },
    previewOf: ({ changes }) => previewOf(changes),
    onward,
    action: cis ? "Store the changes" : "Create",
  });
}

/**
 * For each relation, how many ends it has, and their IDs unless they are too many.
 * @param {string} id
 * @param {Kind} kind
 */
async function presentEnds(id, kind) {
  const names = kind.relationDefinitions.map(({ name }) => name);
  const cellsOf = async (/** @type {string[]} */ fields) =>
    fields.length
      ? ((await rowsOf({ kind: kind.name, cis: [id], fields }, { first: 1 }, DEFAULT_VIEW)).nodes[0]?.cells ?? [])
      : [];
  const counts = (await cellsOf(names.map((name) => `count(${name})`))).map((cell) => Number(cell?.values[0] ?? 0));
  const few = names.filter((_, position) => (counts[position] ?? 0) <= MAX_ENDS);
  const ids = await cellsOf(few.map((name) => `${name}.ciID`));
  const idsOf = (/** @type {string} */ name) =>
    few.includes(name) ? (ids[few.indexOf(name)]?.values ?? []) : undefined;
  return new Map(names.map((name, position) => [name, { count: counts[position], ids: idsOf(name) }]));
}

/**
 * @param {Server} server
 * @param {Kind} kind
 * @param {(relation: Relation, target: Kind) => RelationRow} row
 */
function relationRows(server, kind, row) {
  return kind.relationDefinitions.flatMap((relation) => {
    const target = kindCalled(server, relation.kind);
    return target ? row(relation, target) : [];
  });
}

/**
 * @param {Server} server
 * @param {string | null} name
 */
function kindCalled({ kinds }, name) {
  return kinds.find((kind) => kind.name === name);
}

/** @param {Server} server */
function noForm(server) {
  return view().asOf ? [note("The past cannot be changed. Go back to now.")] : noLayer(server);
}
