// Merges two CIs, and splits one.

import { address, changedAddress } from "../core/address.js";
import { ask } from "../core/api.js";
import { html, note } from "../core/dom.js";
import { LAYER_CHANGE, layerChange } from "../parts/changes.js";
import { addressForm, input, select } from "../parts/forms.js";
import { hitList } from "../parts/hits.js";
import { action, ciLink, lastName, layerTag } from "../parts/links.js";
import { mendingForm } from "../parts/mend.js";

/** @import { Query } from "../core/api.js" */
/** @import { Page } from "../core/server.js" */
/** @import * as Api from "../../test/generated/explorer.js" */

/** @type {Query<Api.MergeMutation>} */
const MERGE = /* GraphQL */ `mutation Merge($from: ID!, $into: ID!, $prefer: MergeSide, $dryRun: Boolean!) {
  mergeCIs(from: $from, into: $into, prefer: $prefer, dryRun: $dryRun) { ...LayerChange }
} ${LAYER_CHANGE}`;

/** @type {Query<Api.SplitMutation>} */
const SPLIT = /* GraphQL */ `mutation Split($id: ID!, $layer: ID!, $dryRun: Boolean!) {
  splitCI(id: $id, layer: $layer, dryRun: $dryRun) { ciID change { ...LayerChange } }
} ${LAYER_CHANGE}`;

const PREFERENCES = [
  { value: "", text: "Stop and tell me" },
  { value: "INTO", text: "Keep the value of the CI that stays" },
  { value: "FROM", text: "Keep the value of the CI that goes" },
];

/** @type {Page} */
export async function mergePage(parameters) {
  const from = parameters.get("from") ?? "";
  const into = parameters.get("into");
  const fromName = await lastName(from);
  if (!into) return partnerChoice(from, fromName, parameters.get("text") ?? fromName);

  const form = mendingForm({
    controls: [select("If one layer has two values for an attribute", "prefer", PREFERENCES)],
    send: async (entries, dryRun) => {
      const prefer = entries.text("prefer") || null;
      return (await ask(MERGE, { from, into, prefer, dryRun })).mergeCIs;
    },
    show: (changes) => changes.map(layerChange),
    changesSomething: (changes) => changes.length > 0,
    action: "Merge",
  });
  return [
    html("h1", {}, "Merge ", ciLink(from, fromName), " into ", ciLink(into, await lastName(into))),
    note(
      "All that any layer says about the first CI moves to the second. To undo it, run “stratigraph unmerge ",
      from,
      "”.",
    ),
    html("div", { class: "bar" }, action("Swap the two", changedAddress({ from: into, into: from }))),
    form,
  ];
}

/**
 * @param {string} from
 * @param {string} name
 * @param {string} text
 */
function partnerChoice(from, name, text) {
  const find = addressForm(
    "Find",
    (entries) => changedAddress({ text: entries.text("text").trim() }),
    input("The CI that stays", { name: "text", value: text, required: true }),
  );
  const hits = hitList(text, [
    {
      heading: "Merge",
      cell: ({ id }) => (id === from ? "this CI" : html("a", { href: address("merge", { from, into: id }) }, "Choose")),
    },
  ]);
  return [html("h1", {}, "Merge ", ciLink(from, name), " into another CI"), find, hits];
}

/** @type {Page} */
export async function splitPage(parameters) {
  const id = parameters.get("id") ?? "";
  const layer = parameters.get("source") ?? "";
  const form = mendingForm({
    controls: [],
    send: async (_, dryRun) => (await ask(SPLIT, { id, layer, dryRun })).splitCI,
    show: ({ ciID, change }) => [ciID && html("p", {}, "The new CI is ", ciLink(ciID), "."), layerChange(change)],
    changesSomething: () => true,
    action: "Split",
  });
  return [
    html("h1", {}, "Split ", ciLink(id, await lastName(id))),
    note("All that ", layerTag({ id: layer }), " says about it moves to a new CI. Reconciling leaves the two apart."),
    form,
  ];
}
