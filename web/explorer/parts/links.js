// Links to CIs, layers and changesets, and the small signs beside them.

import { address } from "../core/address.js";
import { ask } from "../core/api.js";
import { html } from "../core/dom.js";

/** @import { Query } from "../core/api.js" */
/** @import { LastNamesQuery } from "../../test/generated/explorer.js" */

/** @type {Query<LastNamesQuery>} */
const LAST_NAMES = /* GraphQL */ `query LastNames($cis: [ID!]!) { lastNames(cis: $cis) }`;
/** The most that the server takes in one query. */
const MAX_NAMES = 200;

/** @type {{id: string, link: HTMLElement}[]} */
const unnamed = [];

/**
 * A CI without a name in the view shows its ID until the server has told its last one.
 * @param {string} id
 * @param {string | null} [name]
 */
export function ciLink(id, name) {
  const link = html("a", { class: name ? "name" : "name loading", href: address("ci", { id }) }, name || id);
  if (!name && unnamed.push({ id, link }) === 1) queueMicrotask(nameLinks);
  return link;
}

/**
 * For a form, which would be lost by following a link. A new CI does not even exist yet.
 * @type {typeof ciLink}
 */
export function ciName(id, name) {
  const link = ciLink(id, name);
  link.removeAttribute("href");
  return link;
}

async function nameLinks() {
  const links = unnamed.splice(0);
  // A link works with its ID too, so a failure needs no message.
  const names = await lastNames(links.map(({ id }) => id)).catch(() => new Map());
  for (const { id, link } of links) {
    link.textContent = names.get(id) || id;
    link.classList.remove("loading");
  }
}

/** @param {string[]} ids */
export async function lastNames(ids) {
  const waiting = [...new Set(ids)];
  /** @type {Map<string, string | null>} */
  const names = new Map();
  while (waiting.length) {
    const cis = waiting.splice(0, MAX_NAMES);
    const reply = await ask(LAST_NAMES, { cis });
    for (const [position, id] of cis.entries()) names.set(id, reply.lastNames[position] ?? null);
  }
  return names;
}

/** @param {string} id */
export async function lastName(id) {
  return (await lastNames([id])).get(id) || id;
}

/**
 * One microsecond earlier, which is the server's finest step. A `Date` has only milliseconds.
 * @param {string} moment
 */
export function justBefore(moment) {
  const fraction = /\.(\d+)/.exec(moment)?.[1] ?? "";
  const microseconds = Number(fraction.padEnd(6, "0").slice(3, 6));
  const date = new Date(Date.parse(moment.replace(/(\.\d{3})\d+/, "$1")) - (microseconds === 0 ? 1 : 0));
  return date.toISOString().replace("Z", `${String((microseconds + 999) % 1000).padStart(3, "0")}Z`);
}

/** @param {{id: string}} changeset */
export function changesetLink({ id }) {
  return html("a", { class: "short", href: address("changeset", { id }) }, `#${id}`);
}

/** @param {{id: string}} layer */
export function layerTag({ id }) {
  return html("a", { class: "tag", href: address("table", { layer: id }) }, id);
}

/**
 * A link that looks like a button.
 * @param {string} text
 * @param {string} href
 */
export function action(text, href) {
  return html("a", { class: "action", href }, text);
}

/**
 * The link to what a page is mainly for.
 * @param {string} text
 * @param {string} href
 */
export function mainAction(text, href) {
  return html("a", { class: "action primary", href }, text);
}

/**
 * A large figure that leads to what it counts.
 * @param {number} count
 * @param {string} label
 * @param {string} href
 */
export function figure(count, label, href, isCurrent = false) {
  return html(
    "a",
    { class: "figure", href, "aria-current": isCurrent && "true" },
    html("strong", {}, count),
    " ",
    label,
  );
}

/** @param {{layer: {id: string}, lastSeen?: string | null}[]} sources */
export function sourceAges(sources) {
  return sources.map(({ layer, lastSeen }) =>
    html("div", { class: "line" }, layerTag(layer), " ", lastSeen && age(lastSeen)),
  );
}

/** @param {string} word A status or a kind of change, as the schema spells it. */
export function status(word) {
  return html("span", { class: `status ${word}` }, word.toLowerCase().replaceAll("_", " "));
}

/** @param {string} moment */
export function time(moment) {
  const shown = new Date(moment).toLocaleString([], { dateStyle: "medium", timeStyle: "medium" });
  return html("time", { datetime: moment }, shown);
}

/** @type {{unit: Intl.RelativeTimeFormatUnit, seconds: number}[]} */
const UNITS = [
  { unit: "day", seconds: 86_400 },
  { unit: "hour", seconds: 3600 },
  { unit: "minute", seconds: 60 },
];

/** @param {string} moment */
export function age(moment) {
  const passed = (Date.now() - Date.parse(moment)) / 1000;
  const fit = UNITS.find(({ seconds }) => passed >= seconds);
  const shown = fit
    ? new Intl.RelativeTimeFormat("en").format(-Math.floor(passed / fit.seconds), fit.unit)
    : "just now";
  return html("time", { datetime: moment, title: time(moment).textContent }, shown);
}
