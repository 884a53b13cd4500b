// Takes a CI out of a manual layer.

import { ask } from "../core/api.js";
import { html, note, pageTitle, warning } from "../core/dom.js";
import { editableLayers, layerChoice, noLayer } from "../forms/layers.js";
import { ciLink, lastName, layerTag } from "../parts/links.js";
import { changeForm, LAYER_CHANGE } from "../parts/report.js";

/** @import { Query } from "../core/api.js" */
/** @import * as Api from "../../test/generated/explorer.js" */

/** @type {Query<Api.SourcesOfCiQuery>} */
const SOURCES = /* GraphQL */ `query SourcesOfCi($id: ID!) { ci(id: $id) { sources { layer { id manual } } } }`;

/** @type {Query<Api.RemoveCiMutation>} */
const REMOVE = /* GraphQL */ `mutation RemoveCi(
  $id: ID!, $layer: ID!, $dryRun: Boolean!, $previewID: ID, $skip: Int!, $first: Int!
) {
  removeCI(id: $id, layer: $layer, dryRun: $dryRun, previewID: $previewID) { ...LayerChange }
} ${LAYER_CHANGE}`;

/** @type {import("../core/server.js").Page} */
export async function removePage(parameters, server) {
  const id = parameters.get("id") ?? "";
  const [name, layers, { ci }] = await Promise.all([lastName(id), editableLayers(id), ask(SOURCES, { id })]);
  const holders = ci?.sources.map(({ layer }) => layer) ?? [];
  const sources = holders.filter((layer) => !layer.manual);
  const title = pageTitle([sources.length ? "Remove the corrections of " : "Remove ", ciLink(id, name)]);
  if (layers.length === 0) return [title, ...noLayer(server)];

  const holder = parameters.get("holder") ?? holders.find((layer) => layers.includes(layer.id))?.id;
  const form = changeForm({
    controls: [layerChoice(layers, holder)],
    send: async (entries, run) => [(await ask(REMOVE, { id, layer: entries.text("layer"), ...run })).removeCI],
    action: "Remove",
  });
  const reporters = html("span", { class: "line" }, sources.map(layerTag));
  return [
    title,
    note("All that the manual layer says about it goes, with its relations. The changeset can be reverted."),
    sources.length > 0 && warning("The CI itself stays for as long as these sources report it: ", reporters),
    form,
  ];
}
