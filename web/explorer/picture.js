// Draws a CI between those that point to it and those to which it points.

import { svg } from "./dom.js";
import { address } from "./parts.js";

/** @typedef {{id: string, name: string | null}} Ci */
/** @typedef {{totalCount: number, nodes: {predicate: string, other: Ci}[]}} Relations */

const [WIDTH, ROW, BOX] = [600, 54, 150];

/** @param {Ci & {incoming: Relations, outgoing: Relations}} ci */
export function picture(ci) {
  const height = ROW * Math.max(ci.incoming.nodes.length, ci.outgoing.nodes.length, 1) + 40;
  const [middle, margin] = [height / 2, BOX / 2 + 12];

  /**
   * @param {Relations} relations
   * @param {-1 | 1} side Left or right.
   */
  const column = ({ nodes, totalCount }, side) => {
    const x = side < 0 ? margin : WIDTH - margin;
    const drawn = nodes.flatMap(({ predicate, other }, i) => {
      const y = middle + ROW * (i - (nodes.length - 1) / 2);
      const [own, far] = [`${WIDTH / 2 + (side * BOX) / 2},${middle}`, `${x - (side * BOX) / 2},${y}`];
      const bend = (WIDTH / 2 + x) / 2;
      const d =
        side < 0 ? `M${far} C${bend},${y} ${bend},${middle} ${own}` : `M${own} C${bend},${middle} ${bend},${y} ${far}`;
      return [
        svg("path", { d, "marker-end": "url(#arrow)" }),
        svg("text", { class: "predicate", x, y: y - 23 }, shorten(predicate, 28)),
        svg("a", { href: address("ci", { id: other.id }) }, box(other, x, y)),
      ];
    });
    const rest = totalCount - nodes.length;
    return [...drawn, rest > 0 && svg("text", { class: "predicate", x, y: height - 14 }, "and ", rest, " more")];
  };

  const head = svg("path", { d: "M0,0 L7,3.5 L0,7 z" });
  return svg(
    "svg",
    { viewBox: `0 0 ${WIDTH} ${height}`, role: "group", "aria-label": "Neighbours" },
    svg("marker", { id: "arrow", markerWidth: 7, markerHeight: 7, refX: 7, refY: 3.5, orient: "auto" }, head),
    column(ci.incoming, -1),
    svg("g", { class: "centre" }, box(ci, WIDTH / 2, middle)),
    column(ci.outgoing, 1),
  );
}

/**
 * @param {Ci} ci
 * @param {number} x
 * @param {number} y
 */
function box({ id, name }, x, y) {
  const shape = svg("rect", { x: x - BOX / 2, y: y - 14, width: BOX, height: 28, rx: 6 });
  return [svg("title", {}, name || id), shape, svg("text", { x, y }, name ? shorten(name, 19) : `…${id.slice(-12)}`)];
}

/**
 * @param {string} text
 * @param {number} length
 */
function shorten(text, length) {
  return text.length > length ? `${text.slice(0, length - 1)}…` : text;
}
