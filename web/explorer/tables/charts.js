// Draws a table of groups as bars, and a series as lines. Each bar and each point leads to its CIs.

import { go } from "../core/address.js";
import { html, note, svg } from "../core/dom.js";
import { groupAddress, groupHeadings, rowsOf, shownPart } from "./table.js";

/** @import { Row, Table } from "./table.js" */

/** @typedef {{label: string, amount: number, href: string}} Point */

/** There are as many colours. */
const MAX_LINES = 6;
/** The server's largest page. */
const MAX_POINTS = 10_000;

/**
 * It draws the first sum, or without one the count.
 * @param {Table} table
 * @param {number} mostBars
 */
export function chart(table, mostBars) {
  return table.since ? trend(table) : bars(table, mostBars);
}

/** @param {Table} table */
function measureOf(table) {
  const headings = groupHeadings(table);
  const position = headings.length - Math.max(table.sums.length, 1);
  return { position, heading: headings[position], title: table.sums[0] ? `Sum of ${table.sums[0]}` : "CIs" };
}

/**
 * @param {Table} table
 * @param {Row} row
 * @returns {Point}
 */
function pointOf(table, row) {
  const start = table.since ? 1 : 0;
  const keys = row.cells
    .slice(start, start + table.groupBy.length)
    .map((cell) => cell?.values.join(", ") ?? "(no value)");
  const amount = Number(row.cells[measureOf(table).position]?.values[0] ?? 0);
  return { label: keys.join(" · "), amount, href: groupAddress(table, row) };
}

/**
 * @param {Table} table
 * @param {number} most
 */
async function bars(table, most) {
  const { heading, title } = measureOf(table);
  const rows = await rowsOf({ ...shownPart(table), sort: [`${heading}:desc`] }, { first: most });
  if (rows.nodes.length === 0) return [note("No CI fits.")];
  const points = rows.nodes.map((row) => pointOf(table, row));
  const greatest = Math.max(...points.map(({ amount }) => Math.abs(amount)));
  const items = points.map(({ label, amount, href }) => {
    const bar = html("span", { class: amount < 0 && "negative" });
    // The page's policy allows no style attribute.
    bar.style.width = `${greatest && (100 * Math.abs(amount)) / greatest}%`;
    const parts = [
      html("span", { class: "name" }, label),
      html("span", { class: "track" }, bar),
      html("b", {}, amount),
    ];
    return html(
      "li",
      {},
      html(
        "a",
        { href },
        parts.flatMap((part) => [part, " "]),
      ),
    );
  });
  const rest =
    rows.totalCount > points.length && `, for the ${points.length} largest of ${rows.totalCount.toLocaleString()}`;
  return [html("ul", { class: "bars" }, items), note(`${title} by ${table.groupBy.join(" and ")}`, rest)];
}

/** @param {Table} table */
async function trend(table) {
  const rows = await rowsOf({ ...shownPart(table), sort: [] }, { first: MAX_POINTS });
  if (rows.pageInfo.hasNextPage) return [note("There are too many groups to draw. Add a filter.")];
  const times = [...new Set(rows.nodes.map(timeOf))];
  if (times.length === 0) return [note("No CI fits.")];
  const allLines = linesOf(table, rows.nodes, times.at(-1));
  const lines = allLines.slice(0, MAX_LINES);
  const amounts = lines.flatMap(({ points }) => [...points.values()].map(({ amount }) => amount));
  // A plain minus sign would make -0, which is shown so.
  const scale = { low: 0 - roundedUp(-Math.min(0, ...amounts)), high: roundedUp(Math.max(1, ...amounts)) };
  const [start, end] = [Date.parse(times[0] ?? ""), Date.parse(times.at(-1) ?? "")];
  const x = (/** @type {string} */ time) => (end > start ? (100 * (Date.parse(time) - start)) / (end - start) : 50);
  const y = (/** @type {number} */ amount) => (100 * (scale.high - amount)) / (scale.high - scale.low);

  const drawn = lines.map(({ label, points }, position) => {
    // A group that a time lacks had no CI then.
    const corners = times.map((time) => `${x(time)},${y(points.get(time)?.amount ?? 0)}`).join(" ");
    const area = lines.length === 1 && svg("polygon", { points: `0,${y(0)} ${corners} 100,${y(0)}` });
    const shape = svg(
      "svg",
      { viewBox: "0 0 100 100", preserveAspectRatio: "none" },
      area,
      svg("polyline", { points: corners }),
    );
    // The table's rows have the same links, for the keyboard.
    const dots = [...points].map(([time, { amount, href }]) => {
      const tip = svg("title", {}, `${day(time)}: ${amount.toLocaleString()} ${label}`);
      const dot = svg("circle", { cx: `${x(time)}%`, cy: `${y(amount)}%`, r: 2.5 }, tip);
      dot.addEventListener("click", () => go(href));
      return dot;
    });
    return svg("g", { class: `series-${position}` }, shape, dots);
  });
  const levels = [scale.high, (scale.high + scale.low) / 2, scale.low];
  const grid = levels.map((level) => svg("line", { x1: 0, x2: "100%", y1: `${y(level)}%`, y2: `${y(level)}%` }));
  const description = `${measureOf(table).title} from ${day(times[0] ?? "")} to ${day(times.at(-1) ?? "")}`;
  const plot = html(
    "div",
    { class: "trend", role: "img", "aria-label": description },
    html(
      "div",
      { class: "levels" },
      levels.map((level) => html("span", {}, level)),
    ),
    svg("svg", {}, grid, drawn),
    html(
      "div",
      { class: "days" },
      [times[0], times.at(-1)].map((time) => html("span", {}, day(time ?? ""))),
    ),
  );
  const legend = lines.map(({ label, points }, position) => {
    const latest = points.get(times.at(-1) ?? "");
    const text = `${label || measureOf(table).title}: ${(latest?.amount ?? 0).toLocaleString()}`;
    return html("li", { class: `series-${position}` }, latest ? html("a", { href: latest.href }, text) : text);
  });
  const rest =
    allLines.length > lines.length && note(`These are the ${lines.length} largest of ${allLines.length} groups.`);
  return [plot, html("ul", { class: "legend" }, legend), rest];
}

/**
 * One for each group, with its points by their times. That with the greatest peak comes first.
 * @param {Table} table
 * @param {Row[]} rows
 * @param {string | undefined} end The time of the view itself.
 */
function linesOf(table, rows, end) {
  /** @type {Map<string, {label: string, peak: number, points: Map<string, Point>}>} */
  const lines = new Map();
  for (const row of rows) {
    const point = pointOf(table, row);
    if (timeOf(row) === end) point.href = groupAddress({ ...table, since: null }, row);
    const key = JSON.stringify(row.where);
    const line = lines.get(key) ?? { label: point.label, peak: 0, points: new Map() };
    line.points.set(timeOf(row), point);
    lines.set(key, { ...line, peak: Math.max(line.peak, Math.abs(point.amount)) });
  }
  return [...lines.values()].sort((a, b) => b.peak - a.peak);
}

/** @param {Row} row */
function timeOf({ cells }) {
  return cells[0]?.values[0] ?? "";
}

/** @param {string} time */
function day(time) {
  return new Date(time).toLocaleDateString([], { dateStyle: "medium" });
}

/**
 * The next round number whose half is round too.
 * @param {number} amount
 */
function roundedUp(amount) {
  if (amount <= 0) return 0;
  const magnitude = 10 ** Math.floor(Math.log10(amount));
  const steps = magnitude > 1 ? [1, 1.2, 1.6, 2, 3, 4, 6, 8, 10] : [2, 4, 6, 8, 10];
  return magnitude * (steps.find((step) => step * magnitude >= amount) ?? 10);
}
