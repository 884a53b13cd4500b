// Everything that depends on a CI, and everything that it depends on.

import { address, changedAddress, view } from "../core/address.js";
import { ask } from "../core/api.js";
import { html, note, pageTitle } from "../core/dom.js";
import { pagedList } from "../core/list.js";
import { loading } from "../core/load.js";
import { addressForm, input, select } from "../parts/forms.js";
import { ciLink, figure, lastName, lastNames } from "../parts/links.js";
import { leaves, picture } from "../parts/picture.js";
import { notInView } from "./ci.js";

/** @import { Query } from "../core/api.js" */
/** @import { Paging } from "../core/list.js" */
/** @import { Page } from "../core/server.js" */
/** @import { Tree } from "../parts/picture.js" */
/** @import * as Api from "../../test/generated/explorer.js" */

/** @typedef {Api.ImpactQuery["impact"]["reached"]["nodes"][number]} Reached */
/** @typedef {"dependents" | "dependencies"} Side */
/** @typedef {{predicate: string, dependent: string}} Way `dependent` is "start", "end", "neither", or "" to leave it to the server. */
/** @typedef {{id: string, depth: number, ways: Way[]}} Question */

/** @type {Query<Api.PredicatesQuery>} */
const PREDICATES = /* GraphQL */ `query Predicates($id: ID!, $layers: [ID!], $asOf: AsOf) {
  ci(id: $id, layers: $layers, asOf: $asOf) { id }
  predicates(layers: $layers, asOf: $asOf) { name }
}`;

/** @type {Query<Api.ImpactQuery>} */
const IMPACT = /* GraphQL */ `query Impact(
  $ci: ID!, $side: ImpactSide!, $depth: Int, $assume: [PredicateMeaningInput!], $layers: [ID!], $asOf: AsOf,
  $first: Int!, $after: String
) {
  impact(ci: $ci, side: $side, depth: $depth, assume: $assume, layers: $layers, asOf: $asOf, first: $first, after: $after) {
    guesses { predicate dependent } unlinked { kind relation count }
    reached {
      totalCount pageInfo { hasNextPage endCursor }
      nodes { depth ci { id name } via { from { id name } predicate to { id name } } }
    }
  }
}`;

/** The server's limit. */
const MAX_DEPTH = 100;
/** How many of the nearest CIs the picture is chosen from. */
const NEAREST = 1000;
/** How many branches a box has in the picture, at each distance from the centre. The first plan that fits is taken. */
const PLANS = [
  [8, 3, 2],
  [8, 2, 1],
  [6, 1, 1],
];
const MAX_ROWS = 12;
const DEPENDENTS = { START: "A", END: "B", NEITHER: "neither" };
const TITLES = { dependents: "What depends on it", dependencies: "What it depends on" };

/** @type {Page} */
export async function impactPage(parameters) {
  const id = parameters.get("id") ?? "";
  const [name, { ci, predicates }] = await Promise.all([lastName(id), ask(PREDICATES, { id, ...view() })]);
  const title = pageTitle(["Impact of ", ciLink(id, name)]);
  if (!ci) return [title, ...(await notInView(id)), note("So this view cannot tell what depends on it.")];
  const ways = predicates.map(({ name: predicate }) => ({
    predicate,
    dependent: parameters.get(`way.${predicate}`) ?? "",
  }));
  const question = { id, depth: Number(parameters.get("depth") ?? MAX_DEPTH), ways };
  if (ways.every((way) => way.dependent === "neither"))
    return [title, note("There is no relation to follow."), settings(question)];

  const only = parameters.get("only");
  const top = [title, overview(question, only)];
  if (only === "dependents" || only === "dependencies") return [...top, settings(question), section(question, only)];
  const drawing = loading(async () => {
    const [left, right] = await Promise.all([tree(question, "dependents"), tree(question, "dependencies")]);
    return [picture("Impact", name, { left, right }), note("Each arrow leads to what its start depends on.")];
  });
  return [...top, drawing, settings(question), section(question, "dependents"), section(question, "dependencies")];
}

/**
 * The totals, and what makes them uncertain.
 * @param {Question} question
 * @param {string | null} only The side that is shown, if not both.
 */
function overview(question, only) {
  return loading(async () => {
    const sides = /** @type {const} */ (["dependents", "dependencies"]);
    const replies = await Promise.all(sides.map((side) => impact(question, side, { first: 0 })));
    const figures = sides.map((side, position) => {
      const count = replies[position]?.reached.totalCount ?? 0;
      const label = side === "dependents" ? `${count === 1 ? "depends" : "depend"} on it` : "that it depends on";
      return figure(count, label, changedAddress({ only: side === only ? null : side }), side === only);
    });
    const guesses = replies.flatMap(({ guesses }) => guesses);
    const meanings = new Set(
      guesses.map((it) => `in “A ${it.predicate} B”, ${DEPENDENTS[it.dependent]} depends on the other`),
    );
    const unlinked = (replies[0]?.unlinked ?? []).map((it) => `${it.kind}.${it.relation} (${it.count})`);
    return [
      html("div", { class: "tiles small" }, figures),
      meanings.size > 0 && note(`Where no kind declares an impact, the server guessed: ${[...meanings].join("; ")}.`),
      unlinked.length > 0 &&
        note(`CIs may be missing, as some values of these links are unlinked: ${unlinked.join(", ")}.`),
    ];
  });
}

/**
 * Only what was chosen goes into the address.
 * @param {Way[]} ways
 */
function wayParameters(ways) {
  return Object.fromEntries(ways.map(({ predicate, dependent }) => [`way.${predicate}`, dependent || null]));
}

/** @param {Question} question */
function settings({ depth, ways }) {
  const choices = [
    { value: "", text: "what the kinds say, or a guess" },
    { value: "start", text: "A depends on B" },
    { value: "end", text: "B depends on A" },
    { value: "neither", text: "neither" },
  ];
  const selects = ways.map((way) => select(`A ${way.predicate} B`, way.predicate, choices, way.dependent));
  const form = addressForm(
    "Show",
    (entries) => {
      const chosen = ways.map(({ predicate }) => ({ predicate, dependent: entries.text(predicate) }));
      return changedAddress({ depth: entries.text("Depth"), ...wayParameters(chosen) });
    },
    selects,
    // No predicate has a capital letter, so this name is free.
    input("Depth", { name: "Depth", type: "number", min: 1, max: MAX_DEPTH, required: true, value: depth }),
  );
  return html("details", { class: "panel" }, html("summary", {}, "The depth, and what each relation means"), form);
}

/**
 * @param {Question} question
 * @param {Side} side
 * @param {Partial<Paging>} page
 */
async function impact({ id, depth, ways }, side, page) {
  const assume = ways
    .filter(({ dependent }) => dependent)
    .map(({ predicate, dependent }) => ({ predicate, dependent: dependent.toUpperCase() }));
  return (await ask(IMPACT, { ci: id, side: side.toUpperCase(), depth, assume, ...view(), ...page })).impact;
}

/**
 * @param {Question} question
 * @param {Side} side
 */
function section(question, side) {
  const reached = pagedList(async (/** @type {Paging} */ page) => (await impact(question, side, page)).reached, {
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
  });
  return [html("h2", {}, TITLES[side]), reached];
}

/**
 * @param {Question} question
 * @param {Side} side
 * @returns {Promise<Tree>}
 */
async function tree(question, side) {
  const [{ reached: reach }, direct] = await Promise.all([
    impact(question, side, { first: NEAREST }),
    impact({ ...question, depth: 1 }, side, { first: 0 }),
  ]);
  const names = await lastNames(reach.nodes.flatMap(({ ci }) => (ci.name ? [] : ci.id)));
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
   * @param {number[]} plan
   * @returns {Tree}
   */
  const grow = (id, distance, plan) => {
    const all = children.get(distance ? id : "") ?? [];
    const drawn = all.sort((a, b) => childCount(b) - childCount(a)).slice(0, plan[distance] ?? 0);
    const branches = drawn.map(({ ci, via }) => {
      const name = ci.name || names.get(ci.id) || "(no name)";
      return { id: ci.id, name, predicate: via.predicate, tree: grow(ci.id, distance + 1, plan) };
    });
    const rest = (distance ? all.length : direct.reached.totalCount) - drawn.length;
    const isUncertain = distance > 0 && reach.pageInfo.hasNextPage;
    const text = `${isUncertain ? "at least " : ""}${rest.toLocaleString()} more`;
    const depth = String(Math.max(question.depth - distance, 1));
    const href = address("impact", { id, depth, only: side, ...wayParameters(question.ways) });
    return { branches, more: rest > 0 ? { text, href } : undefined };
  };
  const trees = PLANS.map((plan) => grow(question.id, 0, plan));
  return trees.find((it) => leaves(it) <= MAX_ROWS) ?? grow(question.id, 0, [MAX_ROWS - 1]);
}
