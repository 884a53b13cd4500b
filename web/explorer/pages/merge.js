// Merges two CIs, undoes that, and splits one.

import { address, changedAddress } from "../core/address.js";
import { ask } from "../core/api.js";
import { html, note, pageTitle, warning } from "../core/dom.js";
import { list } from "../core/list.js";
import { addressForm, input, select } from "../parts/forms.js";
import { hitList } from "../parts/hits.js";
import { action, ciLink, lastName, layerTag, sourceAges } from "../parts/links.js";
import { changeForm, LAYER_CHANGE } from "../parts/report.js";
import { value } from "../parts/values.js";
import { CI, MERGED } from "./ci.js";

/** @import { Query } from "../core/api.js" */
/** @import { Child } from "../core/dom.js" */
/** @import { Page } from "../core/server.js" */
/** @import * as Api from "../../test/generated/explorer.js" */

/** @typedef {NonNullable<Api.CiQuery["ci"]>} Ci */

/** @type {Query<Api.MergeMutation>} */
const MERGE = /* GraphQL */ `mutation Merge(
  $from: ID!, $into: ID!, $prefer: MergeSide, $dryRun: Boolean!, $previewID: ID, $skip: Int!, $first: Int!
) {
  mergeCIs(from: $from, into: $into, prefer: $prefer, dryRun: $dryRun, previewID: $previewID) { ...LayerChange }
} ${LAYER_CHANGE}`;

/** @type {Query<Api.UnmergeMutation>} */
const UNMERGE = /* GraphQL */ `mutation Unmerge($id: ID!, $dryRun: Boolean!, $previewID: ID, $skip: Int!, $first: Int!) {
  unmergeCI(id: $id, dryRun: $dryRun, previewID: $previewID) { ...LayerChange }
} ${LAYER_CHANGE}`;

/** @type {Query<Api.SplitMutation>} */
const SPLIT = /* GraphQL */ `mutation Split(
  $id: ID!, $layer: ID!, $dryRun: Boolean!, $previewID: ID, $skip: Int!, $first: Int!
) {
  splitCI(id: $id, layer: $layer, dryRun: $dryRun, previewID: $previewID) { change { ...LayerChange } }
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
  if (!into) return partnerChoice(from, parameters.get("text"));

  // A merge concerns all layers as they are now, whatever the view.
  const [{ ci: going }, { ci: staying }] = await Promise.all([ask(CI, { id: from }), ask(CI, { id: into })]);
  const title = pageTitle("Merge two CIs", action("Swap the two", changedAddress({ from: into, into: from })));
  if (going && going.id === staying?.id)
    return [title, warning("These two are one CI already: ", ciLink(going.id, going.name))];
  const form = changeForm({
    controls: [select("If one layer has two values for an attribute", "prefer", PREFERENCES)],
    send: async (entries, run) =>
      (await ask(MERGE, { from, into, prefer: entries.text("prefer") || null, ...run })).mergeCIs,
    action: "Merge",
  });
  return [
    title,
    note(
      "All that any layer says about the CI that goes moves to the one that stays. The page of that one can undo it.",
    ),
    sideBySide({ id: from, ci: going }, { id: into, ci: staying }),
    form,
  ];
}

/**
 * One that no layer shows any more may still have masks, and has only its ID here.
 * @param {{id: string, ci?: Ci | null}} going
 * @param {{id: string, ci?: Ci | null}} staying
 */
function sideBySide(going, staying) {
  /** @typedef {{label: string, show: (side: typeof going) => Child, verdict?: "differs" | "same"}} Line */
  const valueIn = (/** @type {typeof going} */ { ci }, /** @type {string} */ name) =>
    ci?.attributes.find((it) => it.name === name)?.value;
  const names = new Set([going, staying].flatMap(({ ci }) => ci?.attributes.map(({ name }) => name) ?? []));
  /** @type {Line[]} */
  const attributes = [...names].sort().map((label) => {
    const [ours, theirs] = [going, staying].map((side) => valueIn(side, label)?.values);
    const verdict = ours && theirs && (String(ours) === String(theirs) ? "same" : "differs");
    const show = (/** @type {typeof going} */ side) => {
      const own = valueIn(side, label);
      return own && value(own);
    };
    return { label, show, verdict };
  });
  /** @type {Line[]} */
  const lines = [
    { label: "CI", show: ({ id, ci }) => [ciLink(id, ci?.name), html("div", { class: "muted value" }, id)] },
    { label: "Sources", show: ({ ci }) => sourceAges(ci?.sources ?? []) },
    { label: "Relations", show: ({ ci }) => (ci ? ci.incoming.totalCount + ci.outgoing.totalCount : 0) },
    ...attributes,
  ];
  return list("Both CIs", lines, [
    { heading: "What", cell: ({ label }) => html("span", { class: "name" }, label) },
    { heading: "The CI that goes", cell: ({ show }) => show(going) },
    { heading: "The CI that stays", cell: ({ show }) => show(staying) },
    {
      heading: "Compared",
      cell: ({ verdict }) => verdict && html("span", { class: `status ${verdict === "same" ? "OK" : ""}` }, verdict),
    },
  ]);
}

/**
 * @param {string} from
 * @param {string | null} sought
 */
async function partnerChoice(from, sought) {
  const name = await lastName(from);
  const text = sought ?? name;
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
  return [pageTitle(["Merge ", ciLink(from, name), " into another CI"]), find, hits];
}

/** @type {Page} */
export async function unmergePage(parameters) {
  const id = parameters.get("id") ?? "";
  const into = parameters.get("into") ?? "";
  const [{ mergedCIs }, name] = await Promise.all([ask(MERGED, { id: into }), lastName(into)]);
  const former = mergedCIs.find((it) => it.id === id)?.name ?? "a CI";
  return [
    pageTitle([`Unmerge ${former} from `, ciLink(into, name)]),
    note("Each layer's record goes back as it now is. Reconciling then leaves the two apart."),
    changeForm({
      controls: [],
      send: async (_, run) => (await ask(UNMERGE, { id, ...run })).unmergeCI,
      action: "Unmerge",
    }),
  ];
}

/** @type {Page} */
export async function splitPage(parameters) {
  const id = parameters.get("id") ?? "";
  const layer = parameters.get("source") ?? "";
  return [
    pageTitle(["Split ", ciLink(id, await lastName(id))]),
    note("All that ", layerTag({ id: layer }), " says about it moves to a new CI. Reconciling leaves the two apart."),
    changeForm({
      controls: [],
      send: async (_, run) => [(await ask(SPLIT, { id, layer, ...run })).splitCI.change],
      action: "Split",
    }),
  ];
}
