// The choice of the manual layer that gets a change.

import { go } from "../core/address.js";
import { ask } from "../core/api.js";
import { html, note } from "../core/dom.js";
import { taskButton } from "../core/load.js";
import { select } from "../parts/forms.js";

/** @import { Query } from "../core/api.js" */
/** @import { Server } from "../core/server.js" */
/** @import { EditableLayersQuery } from "../../test/generated/explorer.js" */

/** @type {Query<EditableLayersQuery>} */
const EDITABLE_LAYERS = /* GraphQL */ `query EditableLayers($ci: ID!) { editableLayers(ci: $ci) { id manual } }`;

const CREATE_LAYER = /* GraphQL */ `mutation CreateManualLayer($id: ID!) {
  upsertLayer(input: { id: $id, manual: true, description: "Corrections by hand" }) { id }
}`;

/**
 * The manual layers in which the caller may change this CI.
 * @param {string} ci
 */
export async function editableLayers(ci) {
  const { editableLayers } = await ask(EDITABLE_LAYERS, { ci });
  return editableLayers.filter((layer) => layer.manual).map((layer) => layer.id);
}

/**
 * @param {string[]} layers
 * @param {string | null} [chosen]
 */
export function layerChoice(layers, chosen) {
  return select("Manual layer", "layer", layers, chosen);
}

/**
 * What stands in the place of a form that has no layer to write.
 * @param {Server} server
 */
export function noLayer({ caller, layers }) {
  if (!caller.isAdmin) {
    const only = [...new Set(layers.flatMap((layer) => layer.only))];
    return [
      note(
        only.length ? `You may change only the CIs that pass ${only.join(" or ")}.` : "You may write no manual layer.",
      ),
    ];
  }
  // An existing layer must not be turned into a manual one.
  let id = "corrections";
  while (layers.some((layer) => layer.id === id)) id += "_by_hand";
  const create = taskButton(`Create the manual layer “${id}”`, () =>
    ask(CREATE_LAYER, { id }).then(() => go(location.hash)),
  );
  return [
    note("Changes by hand go into a manual layer, and there is none yet."),
    html("div", { class: "bar" }, create),
  ];
}
