// Ingests a spreadsheet, as `stratigraph ingest FILE --key …` does.

import { ask, Failure, readJson, request } from "../core/api.js";
import { html, note } from "../core/dom.js";
import { list } from "../core/list.js";
import { layerChange } from "../parts/changes.js";
import { input, select } from "../parts/forms.js";
import { status } from "../parts/links.js";
import { mendingForm } from "../parts/mend.js";

/** @import { Entries } from "../parts/forms.js" */
/** @import { LayerChangeFragment, UploadLayerQuery } from "../../test/generated/explorer.js" */

/**
 * The reply of the ingest routes.
 * @typedef {object} Report
 * @property {LayerChangeFragment} change
 * @property {number} candidates
 * @property {number} issueCount
 * @property {{kind: string, message: string}[]} issues
 * @property {string[]} joins
 */

/** @type {import("../core/api.js").Query<UploadLayerQuery>} */
const LAYER = /* GraphQL */ `query UploadLayer($id: ID!) { layer(id: $id) { id latestChangeset { id } } }`;

const MODES = [
  { value: "false", text: "Replace the layer: rows that the file lacks are removed" },
  { value: "true", text: "Only add and change" },
];

const MISSING_COLUMNS = [
  { value: "false", text: "Keep their values" },
  { value: "true", text: "Remove their values" },
];

/** @type {import("../core/server.js").Page} */
export async function uploadPage(_, { layers, caller }) {
  const targets = layers
    .filter((layer) => layer.writable && !layer.manual)
    .map(({ id }) => html("option", { value: id }));
  const rareSettings = html(
    "div",
    { class: "stack" },
    lines("Types and names, one on each line", "column", "RAM (GB)=ram_gb:Integer"),
    input("Sheet", { name: "sheet" }),
    input("Scope column, to replace only the part that has its values", { name: "scope", placeholder: "Site" }),
    input("Encoding, if it is not UTF-8", { name: "encoding", placeholder: "windows-1252" }),
    input("Allowed removal, in percent", { name: "maxRemovalPercent", type: "number", min: 0, max: 100 }),
    select("Columns that the file no longer has", "removeMissingFields", MISSING_COLUMNS),
  );
  const form = mendingForm({
    controls: [
      input("File (CSV or workbook)", { name: "file", type: "file", required: true }),
      input(caller.isAdmin ? "Layer, new or existing" : "Layer", {
        name: "writeLayerID",
        list: "layers",
        required: true,
      }),
      html("datalist", { id: "layers" }, targets),
      lines("Column that identifies a row (or several, one on each line)", "key", "Asset tag", true),
      input("Column with the display name", { name: "name" }),
      lines("Join the CIs of other layers by, one on each line", "match", "serial=Serial No."),
      select("Mode", "patch", MODES),
      html("details", {}, html("summary", {}, "More settings"), rareSettings),
    ],
    send: (entries, dryRun) => {
      const isNew = !layers.some(({ id }) => id === entries.text("writeLayerID").trim());
      return upload(entries, { dryRun: String(dryRun), createLayer: String(isNew), first: "5000" });
    },
    show,
    // Even without a change, the run tells that the source is alive.
    changesSomething: () => true,
    action: "Ingest",
  });
  return [
    html("h1", {}, "Upload a table"),
    note("Each row becomes a CI. Send the file again whenever it changes."),
    form,
  ];
}

/**
 * @param {string} label
 * @param {string} name
 * @param {string} placeholder
 */
function lines(label, name, placeholder, required = false) {
  return html("label", {}, label, html("textarea", { name, placeholder, required, rows: 1 }));
}

/**
 * Each control has the name of the route's parameter.
 * @param {Entries} entries
 * @param {Record<string, string>} options
 * @returns {Promise<Report>}
 */
async function upload(entries, options) {
  const parameters = new URLSearchParams(options);
  const body = new FormData();
  for (const [name, given] of entries.data) {
    if (given instanceof File) body.append(name, await contentOf(given), given.name);
    else for (const line of given.split("\n").filter((it) => it.trim())) parameters.append(name, line.trim());
  }
  const { layer } = await ask(LAYER, { id: parameters.get("writeLayerID") ?? "" });
  const reply = await readJson(await request(`api/v1/ingest/files?${parameters}`, { method: "POST", body }));
  return { ...reply, change: { ...reply, layer: layer ?? { id: reply.layer } } };
}

/** @param {File} file */
async function contentOf(file) {
  try {
    return new Blob([await file.arrayBuffer()]);
  } catch {
    throw new Failure("The file has changed or moved since you chose it. Choose it again.", "FILE");
  }
}

/** @param {Report} report */
function show({ change, candidates, issueCount, issues, joins }) {
  const issueList = list("Issues", issues.slice(0, 100), [
    { heading: "Issue", cell: ({ kind }) => status(kind) },
    { heading: "Message", cell: ({ message }) => html("div", { class: "cause" }, message) },
  ]);
  return [
    html("p", {}, "Rows: ", candidates, ". Issues: ", issueCount, "."),
    issueCount > 0 && issueList,
    joins.length > 0 && list("Joins", joins.slice(0, 100), [{ heading: "Joins", cell: (text) => text }]),
    layerChange(change),
  ];
}
