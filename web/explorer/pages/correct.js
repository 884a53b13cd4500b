// Corrects or masks one attribute or field, in a manual layer.

import { ask } from "../core/api.js";
import { html, note, pageTitle } from "../core/dom.js";
import { sendEdit } from "../forms/edit.js";
import { editableLayers, layerChoice, noLayer } from "../forms/layers.js";
import { input, select } from "../parts/forms.js";
import { ciLink, lastName } from "../parts/links.js";
import { changeForm, LAYER_CHANGE } from "../parts/report.js";
import { value } from "../parts/values.js";
import { CI } from "./ci.js";

/** @import { Query } from "../core/api.js" */
/** @import { Page } from "../core/server.js" */
/** @import { Entries } from "../parts/forms.js" */
/** @import * as Api from "../../test/generated/explorer.js" */

/** @type {Query<Api.CorrectFieldMutation>} */
const CORRECT_FIELD = /* GraphQL */ `mutation CorrectField(
  $input: CorrectionInput!, $dryRun: Boolean!, $previewID: ID, $skip: Int!, $first: Int!
) {
  correctField(input: $input, dryRun: $dryRun, previewID: $previewID) { ...LayerChange }
} ${LAYER_CHANGE}`;

const ACTIONS = [
  { value: "SET", text: "Set this value" },
  { value: "MASK", text: "Mask it: hide what the sources say" },
  { value: "UNSET", text: "Take the correction or mask away" },
];
const TYPES = "TEXT MULTILINE_TEXT INTEGER DOUBLE BOOLEAN DATE DATE_TIME_WITH_OFFSET JSON YAML IMAGE".split(" ");

/** @type {Page} */
export async function correctPage(parameters, server) {
  // A correction is made against all layers as they are now, whatever the view.
  const id = parameters.get("id") ?? "";
  const { ci: visible, kindsOf } = await ask(CI, { id });
  // A CI that has nothing but masks left is in no view, and those must still be able to go.
  const ci = visible ?? { id, attributes: [], masks: [] };
  const kind = parameters.get("kind");
  const field = kindsOf.find((it) => it.kind === kind)?.fields.find(({ name }) => name === parameters.get("field"));
  const attribute = [...ci.attributes, ...ci.masks].find(({ name }) => name === parameters.get("attribute"));
  const name = field?.name ?? parameters.get("attribute");
  const heading = pageTitle([name ? `Correct ${name} of ` : "Add a value to ", ciLink(ci.id, await lastName(ci.id))]);
  const layers = await editableLayers(ci.id);
  if (layers.length === 0) return [heading, ...noLayer(server)];

  const current = field ? field.value : attribute?.value;
  // Under a mask, the hidden value tells the type.
  const model = current?.type === "MASK" ? attribute?.overridden[0]?.value : current;
  const isList = field?.isList ?? model?.isArray ?? false;
  const holder = (field?.origins[0] ?? attribute)?.layer.id ?? parameters.get("holder");
  const items = current?.values ?? [];
  // Usually each line is an item. Where items have lines of their own, each gets a box, with one to spare.
  const isByLines = isList && !items.some((item) => item.includes("\n"));
  const texts = isByLines ? [items.join("\n")] : isList ? [...items, ""] : [items[0] ?? ""];
  const boxes = texts.map((text) => html("textarea", { name: "value", rows: isByLines ? 4 : 2 }, text));
  const form = changeForm({
    controls: [
      !name && input("Attribute", { name: "attribute", required: true }),
      select("Action", "action", ACTIONS, parameters.get("action")),
      boxes.map((box) => html("label", {}, isByLines ? "Values, one on each line" : "Value", box)),
      !field && select("Type", "type", TYPES, model?.type),
      layerChoice(layers, holder),
    ],
    send: async (entries, run) => {
      const entered = entries.all("value").map(withoutStrayLineEnds);
      const values = isByLines ? entered[0].split("\n").filter(Boolean) : entered.filter((text) => text || !isList);
      const attributeName = name ?? entries.text("attribute").trim();
      if (!field) return sendEdit(editOf({ ci: ci.id, name: attributeName, isList, values }, entries), run);
      const action = entries.text("action");
      const target = { layer: entries.text("layer"), ci: ci.id, kind, field: field.name };
      const input = { ...target, action, values: action === "SET" ? values : null };
      return [(await ask(CORRECT_FIELD, { input, ...run })).correctField];
    },
    action: "Store the correction",
  });
  return [
    heading,
    note("A correction stays in its manual layer, whatever the sources send later."),
    current && html("div", { class: "bar" }, "It is now", value(current)),
    form,
  ];
}

/** @param {string} text Line ends around it come from typing or pasting. */
function withoutStrayLineEnds(text) {
  return text.replaceAll("\r\n", "\n").replace(/^\n+|\n+$/g, "");
}

/**
 * @param {{ci: string, name: string, isList: boolean, values: string[]}} attribute
 * @param {Entries} entries
 */
function editOf({ ci, name, isList, values }, entries) {
  const layer = entries.text("layer");
  const action = entries.text("action");
  const value =
    action === "MASK" ? { type: "MASK", values: [] } : { type: entries.text("type"), isArray: isList, values };
  return action === "UNSET" ? { layer, unset: [{ ci, name }] } : { layer, set: [{ ci, name, value }] };
}
