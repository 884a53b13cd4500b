// Everything that depends on a CI, and everything that it depends on.

import { address, changedAddress, view } from "../core/address.js";
import { ask } from "../core/api.js";
import { html, note } from "../core/dom.js";
import { pagedList } from "../core/list.js";
import { loading } from "../core/load.js";
import { holdsItsEnd } from "../parts/dependence.js";
import { addressForm, input, select } from "../parts/forms.js";
import { ciLink, lastName } from "../parts/links.js";
import { picture } from "../parts/picture.js";

/** @import { Query } from "../core/api.js" */
/** @import { Paging } from "../core/list.js" */
/** @import { Page } from "../core/server.js" */
/** @import { Tree } from "../parts/picture.js" */
/** @import * as Api from "../../test/generated/explorer.js" */

/** @typedef {Api.ReachQuery["reach"]["nodes"][number]} Reached */
/** @typedef {"dependents" | "dependencies"} Side */
/** @typedef {{predicate: string, dependent: string}} Way `dependent` is "start", "end" or "neither". */
/** @typedef {{id: string, depth: number, ways: Way[]}} Question */

/** @type {Query<Api.PredicatesQuery>} */
const PREDICATES = /* GraphQL */ `query Predicates($layers: [ID!], $asOf: AsOf) {
  predicates(layers: $layers, asOf: $asOf) { name }
}`;

/** @type {Query<Api.ReachQuery>} */
const REACH = /* GraphQL */ `query Reach($walk: WalkInput!, $first: Int!, $after: String) {
  reach(walk: $walk, first: $first, after: $after) {
    totalCount pageInfo { hasNextPage endCursor }
    nodes { depth ci { id name } via { from { id name } predicate to { id name } } }
  }
}`;

/** The server's limit. */
const MAX_DEPTH = 100;
/** How many of the nearest CIs the picture is chosen from. */
const NEAREST = 1000;
/** How many branches a box has in the picture, at each distance from the centre. */
const BRANCHES = [8, 3, 2];
const TITLES = { dependents: "What depends on it", dependencies: "What it depends on" };

/** @type {Page} */
export async function impactPage(parameters) {
  const id = parameters.get("id") ?? "";
  const [name, { predicates }] = await Promise.all([lastName(id), ask(PREDICATES, view())]);
  const ways = predicates.map(({ name: predicate }) => ({
    predicate,
    dependent: parameters.get(`way.${predicate}`) ?? usualDependent(predicate),
  }));
  const question = { id, depth: Number(parameters.get("depth") ?? MAX_DEPTH), ways };
  const heading = [html("h1", {}, "Impact of ", ciLink(id, name)), settings(question)];
  if (ways.every((way) => way.dependent === "neither")) return [...heading, note("There is no relation to follow.")];

  const only = parameters.get("only");
  if (only === "dependents" || only === "dependencies") return [...heading, section(question, only)];
  const drawing = loading(async () => {
    const [left, right] = await Promise.all([tree(question, "dependents"), tree(question, "dependencies")]);
    return [note("Each arrow leads to what its start depends on."), picture("Impact", name, { left, right })];
  });
  return [...heading, drawing, section(question, "dependents"), section(question, "dependencies")];
}

/** @param {string} predicate */
function usualDependent(predicate) {
  return holdsItsEnd(predicate) ? "end" : "start";
}

/**
 * Only what differs from the guess goes into the address.
 * @param {Way[]} ways
 */
function wayParameters(ways) {
  const entries = ways.map(({ predicate, dependent }) => [
    `way.${predicate}`,
    dependent === usualDependent(predicate) ? null : dependent,
  ]);
  return Object.fromEntries(entries);
}

/** @param {Question} question */
function settings({ depth, ways }) {
  const choices = [
    { value: "start", text: "A depends on B" },
    { value: "end", text: "B depends on A" },
    { value: "neither", text: "neither" },
  ];
  const selects = ways.map((way) => select(`A ${way.predicate} B`, way.predicate, choices, way.dependent));
  const summary = html("summary", {}, "What each relation means (guessed from its name)");
  return addressForm(
    "Show",
    (entries) => {
      const chosen = ways.map(({ predicate }) => ({ predicate, dependent: entries.text(predicate) }));
      return changedAddress({ depth: entries.text("Depth"), ...wayParameters(chosen) });
    },
    html("details", { class: "wide" }, summary, html("div", { class: "bar" }, selects)),
    // No predicate has a capital letter, so this name is free.
    input("Depth", { name: "Depth", type: "number", min: 1, max: MAX_DEPTH, required: true, value: depth }),
  );
}

/**
 * @param {Question} question
 * @param {Side} side
 */
function walk({ id, depth, ways }, side) {
  const follow = ways
    .filter(({ dependent }) => dependent !== "neither")
    .map(({ predicate, dependent }) => {
      const seeksStart = (dependent === "start") === (side === "dependents");
      return { predicate, direction: seeksStart ? "INCOMING" : "OUTGOING" };
    });
  return { from: id, depth, follow, ...view() };
}

/**
 * @param {Question} question
 * @param {Side} side
 */
function section(question, side) {
  const reached = pagedList(
    async (/** @type {Paging} */ page) => (await ask(REACH, { walk: walk(question, side), ...page })).reach,
    {
      name: TITLES[side],
      columns: [
        { heading: "CI", cell: ({ ci }) => ciLink(ci.id, ci.name) },
        { heading: "Distance", cell: ({ depth }) => depth },
        {
          heading: "Through",
          cell: ({ via }) => [ciLink(via.from.id, via.from.name), ` ${via.predicate} `, ciLink(via.to.id, via.to.name)],
        },
      ],
      empty: "Nothing.",
    },
  );
  return [html("h2", {}, TITLES[side]), reached];
}

/**
 * @param {Question} question
 * @param {Side} side
 * @returns {Promise<Tree>}
 */
async function tree(question, side) {
  const [{ reach }, direct] = await Promise.all([
    ask(REACH, { walk: walk(question, side), first: NEAREST }),
    ask(REACH, { walk: walk({ ...question, depth: 1 }, side), first: 0 }),
  ]);
  /** @type {Map<string, Reached[]>} */
  const children = new Map();
  for (const node of reach.nodes) {
    const parent = node.via.from.id === node.ci.id ? node.via.to.id : node.via.from.id;
    // The centre has no ID here, as that of a merged CI differs from the one that was asked for.
    const key = node.depth === 1 ? "" : parent;
    children.set(key, [...(children.get(key) ?? []), node]);
  }
  /** @param {Reached} node */
  const childCount = (node) => children.get(node.ci.id)?.length ?? 0;

  /**
   * @param {string} id
   * @param {number} distance
   * @returns {Tree}
   */
  const grow = (id, distance) => {
    const all = children.get(distance ? id : "") ?? [];
    const drawn = all.sort((a, b) => childCount(b) - childCount(a)).slice(0, BRANCHES[distance] ?? 0);
    const branches = drawn.map(({ ci, via }) => {
      return { id: ci.id, name: ci.name || ci.id, predicate: via.predicate, tree: grow(ci.id, distance + 1) };
    });
    const rest = (distance ? all.length : direct.reach.totalCount) - drawn.length;
    const isUncertain = distance > 0 && reach.pageInfo.hasNextPage;
    const text = `${isUncertain ? "at least " : ""}${rest.toLocaleString()} more`;
    const depth = String(Math.max(question.depth - distance, 1));
    const href = address("impact", { id, depth, only: side, ...wayParameters(question.ways) });
    return { branches, more: rest > 0 ? { text, href } : undefined };
  };
  return grow(question.id, 0);
}
