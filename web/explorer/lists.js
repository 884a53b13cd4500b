// The pages that list things.

import { query } from "./api.js";
import { html, row, table } from "./dom.js";
import {
  address,
  CHANGE,
  changesetLink,
  ciLink,
  difference,
  layerTag,
  PAGE,
  pagedTable,
  status,
  time,
} from "./parts.js";

/** @typedef {Record<string, string | undefined>} Options */

export async function layers() {
  const data = await query(`{ layers {
    id description priority ciCount openIssueCount latestRun { status startedAt error } latestChangeset { id } } }`);
  const rows = data.layers.map((/** @type {any} */ layer) => {
    const run = layer.latestRun;
    return row([
      [layerTag(layer), html("div", { class: "muted" }, layer.description)],
      layer.priority,
      layer.ciCount,
      run ? [status(run.status), " ", time(run.startedAt), html("div", { class: "FAILED" }, run.error)] : "never",
      layer.openIssueCount && html("a", { href: address("issues", { layer: layer.id }) }, layer.openIssueCount),
      layer.latestChangeset && changesetLink(layer.latestChangeset),
    ]);
  });
  const hint = rows.length ? "Where layers differ, the higher one wins." : "There is no layer yet. GraphiQL makes one.";
  const headings = ["Layer", "Priority", "CIs", "Last run", "Open issues", "Last changeset"];
  return [html("h1", {}, "Layers"), html("p", { class: "muted" }, hint), table(headings, rows)];
}

/** @param {Options} options */
export async function search({ text, layer }) {
  const isId = /^[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}$/i.test(text ?? "");
  const where = text ? { or: [{ text }, { ids: isId ? [text] : [] }] } : null;
  /** @param {any} ci */
  const excerpt = (ci) => {
    /** @type {string[]} */
    const pairs = ci.attributes
      .filter((/** @type {any} */ it) => it.name !== "__name")
      .map((/** @type {any} */ it) => `${it.name}: ${it.value.values}`);
    const matching = pairs.filter((pair) => text && pair.toLowerCase().includes(text.toLowerCase()));
    return html("span", { class: "muted" }, (matching.length ? matching : pairs).slice(0, 4).join(" · ").slice(0, 160));
  };
  const results = await pagedTable(
    `query($layers: [ID!], $where: CIFilter, $after: String) {
      list: cis(layers: $layers, where: $where, first: 50, after: $after) {
        ${PAGE} nodes { id name attributes { name value { values } } } } }`,
    { layers: layer && [layer], where },
    ["CI", "Attributes"],
    (ci) => [ciLink(ci.id, ci.name), excerpt(ci)],
  );
  return [html("h1", {}, "CIs", layer && ` in ${layer}`, text && ` with “${text}”`), results];
}

/** @param {Options} options */
export async function issues({ layer }) {
  const list = await pagedTable(
    `query($layer: ID, $after: String) {
      list: issues(layer: $layer, after: $after) { ${PAGE} nodes { layer { id } kind message ciIDs firstSeenAt } } }`,
    { layer },
    ["Layer", "Issue", "Since"],
    (issue) => [
      layerTag(issue.layer),
      [
        html("div", { class: "PARTIAL" }, issue.kind),
        issue.message,
        ...issue.ciIDs.flatMap((/** @type {string} */ id, /** @type {number} */ i) => [" ", ciLink(id, `CI ${i + 1}`)]),
      ],
      time(issue.firstSeenAt),
    ],
  );
  return [html("h1", {}, "Open issues", layer && ` of ${layer}`), list];
}

export async function changesets() {
  const list = await pagedTable(
    `query($after: String) { list: changesets(after: $after) { ${PAGE} nodes { id layer { id } createdAt author
      counts { attributesAdded attributesChanged attributesRemoved relationsAdded relationsRemoved } } } }`,
    {},
    ["Changeset", "Layer", "Time", "Author", "Added", "Changed", "Removed"],
    ({ counts, ...it }) => [
      changesetLink(it),
      layerTag(it.layer),
      time(it.createdAt),
      it.author,
      counts.attributesAdded + counts.relationsAdded,
      counts.attributesChanged,
      counts.attributesRemoved + counts.relationsRemoved,
    ],
  );
  return [html("h1", {}, "Changesets"), list];
}

/** @param {Options} options */
export async function changeset({ id }) {
  const { changeset } = await query("query($id: ID!) { changeset(id: $id) { layer { id } createdAt author } }", { id });
  if (!changeset) return [html("h1", {}, "There is no such changeset")];
  const changes = await pagedTable(
    `query($id: ID!, $after: String) { changeset(id: $id) { list: changes(after: $after) { ${PAGE} nodes { ${CHANGE} } } } }`,
    { id },
    ["Change", "CI", "Difference"],
    (change) => [status(change.kind), change.ciID && ciLink(change.ciID, change.ciName), difference(change)],
  );
  const about = html("p", {}, layerTag(changeset.layer), ` by ${changeset.author}, `, time(changeset.createdAt));
  return [html("h1", {}, `Changeset ${id}`), about, changes];
}

export async function integrations() {
  const data = await query(`{ integrations { id layerID nextRunAt runs(first: 10) { nodes { status startedAt error
    changeset { id } steps { step status requests entities relationships seconds error } } } } }`);
  const sections = data.integrations.flatMap((/** @type {any} */ it) => [
    html("h2", {}, it.id, " ", layerTag({ id: it.layerID })),
    html("p", { class: "muted" }, it.nextRunAt ? ["Next run: ", time(it.nextRunAt)] : "It has no schedule."),
    ...it.runs.nodes.map(integrationRun),
  ]);
  const none = html("p", { class: "muted" }, "This server has none. It loads them with --integrations DIR.");
  return [html("h1", {}, "Integrations"), ...(sections.length ? sections : [none])];
}

/**
 * @param {any} run
 * @param {number} position
 */
function integrationRun(run, position) {
  const steps = run.steps.map((/** @type {any} */ it) =>
    row([it.step, status(it.status), it.requests, it.entities, it.relationships, it.seconds, it.error]),
  );
  return html(
    "details",
    position === 0 ? { open: "" } : {},
    html("summary", {}, status(run.status), " ", time(run.startedAt), " ", run.error),
    run.changeset && html("p", {}, "It made changeset ", changesetLink(run.changeset), "."),
    table(["Step", "Status", "Requests", "Entities", "Relationships", "Seconds", "Error"], steps),
  );
}
