// Reviews what `reconcile` would join or part, and applies it.

import { address } from "../core/address.js";
import { ask } from "../core/api.js";
import { html, note, pageTitle } from "../core/dom.js";
import { list } from "../core/list.js";
import { ciLink, layerTag } from "../parts/links.js";
import { mendingForm } from "../parts/mend.js";
import { LAYER_CHANGE, layerChanges, previewOf } from "../parts/report.js";

/** @import { Query } from "../core/api.js" */
/** @import { ReconcileMutation } from "../../test/generated/explorer.js" */

/** @typedef {ReconcileMutation["reconcile"]} Report */

/** @type {Query<ReconcileMutation>} */
const RECONCILE = /* GraphQL */ `mutation Reconcile($apply: Boolean!, $previewID: ID, $skip: Int!, $first: Int!) {
reconcile(apply: $apply, previewID: $previewID) {
  regroupingCount regroupings(first: 500) { evidence records { layerID name formerCIID } }
  doubtCount doubts(first: 500) { message ciIDs }
  layers { ...LayerChange }
} } ${LAYER_CHANGE}`;

/** @type {import("../core/server.js").Page} */
export async function reconcilePage() {
  return [
    pageTitle("Reconcile"),
    note("This looks at all layers together, and joins or parts their records by the keys that they were sent with."),
    mendingForm({
      controls: [],
      send: async (_, { dryRun, ...run }) => (await ask(RECONCILE, { apply: !dryRun, ...run })).reconcile,
      show,
      previewOf: (report) => previewOf(report.layers),
      action: "Apply",
    }),
  ];
}

/**
 * @param {Report} report
 * @param {(excerpt: import("../parts/mend.js").Excerpt) => Promise<Report>} more
 */
function show({ regroupingCount, regroupings, doubtCount, doubts, layers }, more) {
  const ofLayers = layerChanges(layers, async (excerpt) => (await more(excerpt)).layers);
  const details = [
    html("h3", {}, "CIs that gain records, or are new: ", regroupingCount),
    list("Regroupings", regroupings, [
      { heading: "Records", cell: ({ records }) => records.map(record) },
      { heading: "Why", cell: ({ evidence }) => evidence.map((reason) => html("div", { class: "cause" }, reason)) },
    ]),
    regroupings.length < regroupingCount && note("These are the first ", regroupings.length, "."),
    html("h3", {}, "Left in doubt: ", doubtCount),
    list("Doubts", doubts, [
      { heading: "Doubt", cell: ({ message }) => html("div", { class: "cause" }, message) },
      { heading: "CIs", cell: ({ ciIDs }) => ciIDs.map((id) => html("div", {}, ciLink(id))) },
      {
        heading: "Mend",
        cell: ({ ciIDs: [into, from] }) => from && html("a", { href: address("merge", { from, into }) }, "Merge"),
      },
    ]),
    doubts.length < doubtCount && note("These are the first ", doubts.length, "."),
    ...ofLayers.details,
  ];
  return { totals: ofLayers.totals, details };
}

/** @param {Report["regroupings"][number]["records"][number]} record */
function record({ layerID, name, formerCIID }) {
  return html("div", {}, layerTag({ id: layerID }), " ", ciLink(formerCIID, name));
}
