// The forms that a kind gives: for a new CI, for one CI, and for many rows of a table.

import { view } from "../core/address.js";
import { ask } from "../core/api.js";
import { counted, html, note, pageTitle, warning } from "../core/dom.js";
import { rights } from "../core/server.js";
import { editableLayers, layerChoice, noLayer } from "../forms/layers.js";
import { fieldOfMany, fieldOfOne, newField, relationOfMany, relationOfOne } from "../forms/rows.js";
import { FIELD } from "../parts/attributes.js";
import { ciLink, lastName } from "../parts/links.js";
import { changeForm, LAYER_CHANGE } from "../parts/report.js";
import { rowsOf, tableIn } from "../tables/table.js";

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
  const conditions = layers[0]?.only.map((text) => /^\s*(\w+)\s*:\s*(\w+)\s*=([^=].*)$/.exec(text) ?? []) ?? [];
  const preset = (/** @type {string} */ field) =>
    conditions.filter(([, of, name]) => of === kind.name && name === field).map(([, , , text = ""]) => text.trim());
  const form = kindForm(kind, {
    layers: layers.map(({ id }) => id),
    fields: kind.fieldDefinitions.map((field) => newField(field, preset(field.name).slice(0, 1))),
    relations: relationRows(server, kind, (relation, target) => relationOfOne(relation, target, [])),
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
  const title = pageTitle(["Change ", ciLink(id, name)]);
  const values = kindsOf.find((it) => it.kind === kind.name)?.fields;
  if (!values) return [title, warning(`It is no ${kind.name} now.`)];
  if (layers.length === 0 || view().asOf) return [title, ...noForm(server)];

  const ends = await presentEnds(id, kind);
  const manual = server.layers.filter((layer) => layer.manual).map((layer) => layer.id);
  const form = kindForm(kind, {
    cis: [id],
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
      return ids ? relationOfOne(relation, target, ids) : relationOfMany(relation, target, count);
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
  if (totalCount > MAX_CIS)
    return [title, warning(`At most ${counted(MAX_CIS, "CI")} can be changed at once. Add a filter.`)];
  const layers = rights(server)
    .layersFor(kind.name)
    .map(({ id }) => id);
  if (layers.length === 0) return [title, ...noForm(server)];

  const names = nodes.slice(0, NAMED_CIS).map(({ ciID, cells }) => cells[0]?.values[0] ?? ciID);
  const form = kindForm(kind, {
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
 * @param {{cis?: string[], layers: string[], holder?: string, fields: FieldRow[], relations: RelationRow[]}} form Without `cis`, it creates one.
 */
function kindForm(kind, { cis, layers, holder, fields, relations }) {
  const grid = (/** @type {{element: HTMLElement}[]} */ rows) =>
    html(
      "div",
      { class: "form-grid" },
      rows.map((row) => row.element),
    );
  return changeForm({
    controls: [
      html("h2", {}, "Fields"),
      grid(fields),
      relations.length > 0 && [html("h2", {}, "Relations"), grid(relations)],
      layerChoice(layers, holder),
    ],
    send: async (entries, run) => {
      const input = {
        layer: entries.text("layer"),
        kind: kind.name,
        fields: fields.flatMap((row) => row.change(entries) ?? []),
        relations: relations.flatMap((row) => row.change(entries) ?? []),
      };
      return [
        cis ? (await ask(UPDATE, { cis, input, ...run })).updateCIs : (await ask(CREATE, { input, ...run })).createCI,
      ];
    },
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
