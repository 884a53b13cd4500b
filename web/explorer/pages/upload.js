// Ingests a spreadsheet, as `stratigraph ingest FILE --key …` does.

import { address } from "../core/address.js";
import { ask, request } from "../core/api.js";
import { counted, html, note, pageTitle, replace, warning } from "../core/dom.js";
import { Failure, readJson } from "../core/failure.js";
import { latestChangeset } from "../core/server.js";
import { checkbox, input, lines, select } from "../parts/forms.js";
import { action, status } from "../parts/links.js";
import { mendingForm } from "../parts/mend.js";
import { excerptList, layerChanges } from "../parts/report.js";
import { issueInWordsOf } from "../parts/wording.js";

/** @import { Entries } from "../parts/forms.js" */
/** @import { Excerpt, Outcome } from "../parts/mend.js" */
/** @import { LayerChange } from "../parts/report.js" */
/** @import { UploadLayersQuery } from "../../test/generated/explorer.js" */

/**
 * The reply of the ingest routes.
 * @typedef {object} Report
 * @property {LayerChange} change
 * @property {number} candidates
 * @property {number} issueCount
 * @property {{kind: string, message: string}[]} issues
 * @property {number} joinCount
 * @property {number} joinedCount
 * @property {string[]} joins
 * @property {number} moveCount
 * @property {string[]} moves
 */

/** @type {import("../core/api.js").Query<UploadLayersQuery>} */
const LAYERS = /* GraphQL */ `query UploadLayers { layers {
  id ciCount recordSettings { key name type class match column only sheet items encoding delimiter scope patch }
} }`;

const MODES = [
  { value: "false", text: "Replace the layer: rows that the file lacks are removed" },
  { value: "true", text: "Only add and change" },
];

const MISSING_COLUMNS = [
  { value: "false", text: "Keep their values" },
  { value: "true", text: "Remove their values" },
];

const FORMATS = [{ value: "", text: "As its name says" }, "csv", "xlsx", "json", "jsonl", "yaml", "xml", "ldif"];

/** @type {import("../core/server.js").Page} */
export async function uploadPage(_, server) {
  const { layers } = await ask(LAYERS);
  const targets = server.layers.filter((layer) => layer.writable && !layer.manual && layer.only.length === 0);
  const layerLabel = server.caller.isAdmin ? "Layer, new or existing" : "Layer";
  const layerControl = input(layerLabel, { name: "writeLayerID", list: "layers", required: true });
  const remark = html("div", { "aria-live": "polite" });
  const form = mendingForm({
    controls: [
      input("File (CSV or workbook)", { name: "file", type: "file", required: true }),
      layerControl,
      html(
        "datalist",
        { id: "layers" },
        targets.map(({ id }) => html("option", { value: id })),
      ),
      remark,
      lines("Column that identifies a row", {
        name: "key",
        placeholder: "Asset tag (or several, one on each line)",
        required: true,
      }),
      input("Column with the display name", { name: "name" }),
      input("Class, by which kinds know the rows", { name: "class", placeholder: "Host" }),
      lines("Join the CIs of other layers by", { name: "match", placeholder: "serial=Serial No. (one on each line)" }),
      select("Mode", "patch", MODES),
      html("details", {}, html("summary", {}, "More settings"), rareSettings()),
    ],
    send: (entries, { dryRun, previewID, skip, first }) => {
      const isNew = !layers.some(({ id }) => id === entries.text("writeLayerID").trim());
      const options = { dryRun, createLayer: isNew, removalsFirst: true, skip, first, ...(previewID && { previewID }) };
      return upload(entries, options);
    },
    show,
    // Even without a change, the run tells that the source is alive.
    previewOf: (report) => report.change.previewID,
    action: "Ingest",
    onward: action("Upload another table", address("upload")),
  });

  /** @type {Record<string, unknown> | null | undefined} The settings that were last put into the form. */
  let recalled;
  const recall = () => {
    const layer = layers.find(({ id }) => id === layerControl.querySelector("input")?.value.trim());
    // On the way to typing a longer name, another layer's settings must not stay behind.
    const blank = Object.fromEntries(
      Object.keys(recalled ?? {}).map((name) => [name, name === "patch" ? false : null]),
    );
    recalled = layer?.recordSettings;
    fillIn(form, recalled ?? blank);
    const unknown =
      "This layer has CIs, and its last settings are not known. With another key, every row becomes a new CI.";
    replace(
      remark,
      recalled ? note("The settings below are those of its last upload.") : Boolean(layer?.ciCount) && warning(unknown),
    );
  };
  layerControl.addEventListener("input", recall);
  return [pageTitle("Upload a table"), note("Each row becomes a CI. Send the file again whenever it changes."), form];
}

function rareSettings() {
  return html(
    "div",
    { class: "stack" },
    lines("Types and names of columns", { name: "column", placeholder: "RAM (GB)=ram_gb:Integer (one on each line)" }),
    checkbox("only", "true", false, "Store only the columns that are named"),
    input("Type of the rows", { name: "type", placeholder: "The layer's name" }),
    input("Scope column", { name: "scope", placeholder: "Site, to replace only the sites that the file has" }),
    select("Format", "format", FORMATS),
    input("Sheet", { name: "sheet" }),
    input("Encoding", { name: "encoding", placeholder: "windows-1252, if it is not UTF-8" }),
    input("Delimiter", { name: "delimiter" }),
    input("Path to the list", { name: "items", placeholder: "Only for JSON, YAML and XML" }),
    input("Allowed removal, in percent", { name: "maxRemovalPercent", type: "number", min: 0, max: 100 }),
    select("Columns that the file no longer has", "removeMissingFields", MISSING_COLUMNS),
    checkbox("allowEmpty", "true", false, "Allow a file without rows"),
  );
}

/**
 * @param {HTMLElement} form
 * @param {Record<string, unknown>} settings Each has the name of its control.
 */
function fillIn(form, settings) {
  for (const [name, setting] of Object.entries(settings)) {
    const control = /** @type {HTMLInputElement | null} */ (form.querySelector(`[name="${name}"]`));
    if (!control) continue;
    // A tab cannot be typed into a form, and the server takes its name too.
    const text = [setting ?? []].flat().join("\n").replace(/^\t$/, "tab");
    if (control.type === "checkbox") control.checked = setting === true;
    else control.value = text;
    if (setting && text) control.closest("details")?.setAttribute("open", "");
  }
}

/**
 * Each control has the name of the route's parameter.
 * @param {Entries} entries
 * @param {Record<string, unknown>} options
 * @returns {Promise<Report>}
 */
async function upload(entries, options) {
  const parameters = new URLSearchParams(Object.entries(options).map(([name, option]) => [name, String(option)]));
  const body = new FormData();
  for (const [name, given] of entries.data) {
    if (given instanceof File) body.append(name, await contentOf(given), given.name);
    else for (const line of given.split("\n").filter((it) => it.trim())) parameters.append(name, line.trim());
  }
  // A caller who is refused in the middle of a large upload sees only a broken connection. This renews the sign-in first.
  await latestChangeset();
  const reply = await readJson(await request(`api/v1/ingest/files?${parameters}`, { method: "POST", body }));
  return { ...reply, change: { ...reply, layer: { id: reply.layer }, warnings: [], createdIDs: [] } };
}

/** @param {File} file */
async function contentOf(file) {
  try {
    return new Blob([await file.arrayBuffer()]);
  } catch {
    throw new Failure("The file has changed or moved since you chose it. Choose it again.", { code: "FILE" });
  }
}

/**
 * @param {Report} report
 * @param {(excerpt: Excerpt) => Promise<Report>} more
 * @param {HTMLFormElement} form
 * @returns {Outcome}
 */
function show(report, more, form) {
  const { change, candidates, issueCount, joinCount, moveCount } = report;
  const ofLayer = layerChanges([change], async (excerpt) => [(await more(excerpt)).change]);
  const totals = [
    html("p", {}, `${counted(candidates, "row")}, with ${counted(issueCount, "issue")}.`),
    ...ofLayer.totals,
    joinVerdict(report, Boolean(new FormData(form).get("match")?.toString().trim())),
    moveCount > 0 && warning(`Rows that leave the CI with which they were joined: ${moveCount.toLocaleString()}.`),
  ];
  // What was stored cannot be asked for again, and its layer's issues have them all.
  if (!change.previewID) return { totals, details: ofLayer.details };

  const issues = excerptList("Issues", {
    total: issueCount,
    start: report.issues,
    more: async (excerpt) => (await more(excerpt)).issues,
    columns: [
      { heading: "Issue", cell: ({ kind }) => status(kind) },
      { heading: "Message", cell: ({ message }) => html("div", { class: "cause" }, issueInWordsOf(form, message)) },
    ],
  });
  /**
   * @param {string} name
   * @param {"joins" | "moves"} part
   * @param {number} total
   */
  const notes = (name, part, total) => {
    const columns = [{ heading: name, cell: (/** @type {string} */ text) => html("div", { class: "cause" }, text) }];
    const all = excerptList(name, {
      total,
      start: report[part],
      more: async (excerpt) => (await more(excerpt))[part],
      columns,
    });
    return total > 0 && html("details", {}, html("summary", {}, `${name} (${total.toLocaleString()})`), all);
  };
  const issueFold =
    issueCount > 0 &&
    html("details", { open: issueCount <= 5 }, html("summary", {}, `Issues (${issueCount.toLocaleString()})`), issues);
  return {
    totals,
    details: [issueFold, notes("Joins", "joins", joinCount), notes("Moves", "moves", moveCount), ...ofLayer.details],
  };
}

/**
 * A row that the layer has already keeps its CI, and so counts as neither joined nor new.
 * @param {Report} report
 * @param {boolean} hasKeys
 */
function joinVerdict({ change, joinCount, joinedCount }, hasKeys) {
  const created = change.counts.cisCreated;
  if (joinCount === 0 && created === 0) return null;
  if (!hasKeys) return note("No row joins a CI of another layer, as nothing is given to join by.");
  const refused =
    joinCount > joinedCount &&
    ` For ${counted(joinCount - joinedCount, "row")}, something speaks against the CI that was found.`;
  if (joinedCount === 0)
    return warning(
      "No new row joins a CI of another layer. Check the names and the values that they join by.",
      refused,
    );
  return html("p", {}, `${counted(joinedCount, "row joins", "rows join")} CIs of other layers.`, refused);
}
