// Draws a CI between two trees, one to its left and one to its right.
//
// Each leaf has a row of its own, and any other box stands level with the middle of its children. So no lines cross.

import { address } from "../core/address.js";
import { card, svg } from "../core/dom.js";
import { distinctLabels, shorten } from "./text.js";

/**
 * @typedef {object} Branch
 * @property {string} id
 * @property {string} name
 * @property {string} predicate The relation by which it hangs on its parent.
 * @property {Tree} tree
 */
/**
 * @typedef {object} Tree
 * @property {Branch[]} branches
 * @property {{text: string, href: string}} [more] A link to the branches that are not drawn.
 */

const BOX = { width: 188, height: 38 };
const STEP = { x: BOX.width + 34, y: BOX.height + 8 };
const MARGIN = 12;
const LABEL_LENGTH = 22;

/**
 * The arrows point from left to right.
 * @param {string} label
 * @param {string} centre The CI's name.
 * @param {{left: Tree, right: Tree}} trees
 */
export function picture(label, centre, { left, right }) {
  const width = (depth(left) + depth(right)) * STEP.x + BOX.width + 2 * MARGIN;
  const height = Math.max(leaves(left), leaves(right)) * STEP.y + 2 * MARGIN;
  const middle = { x: MARGIN + depth(left) * STEP.x + BOX.width / 2, y: height / 2 };
  const arrowHead = svg("path", { d: "M0,0 L7,3.5 L0,7 z" });
  const drawing = svg(
    "svg",
    { width, height, viewBox: `0 0 ${width} ${height}` },
    svg("marker", { id: "arrow", markerWidth: 7, markerHeight: 7, refX: 7, refY: 3.5, orient: "auto" }, arrowHead),
    draw(left, middle, -1),
    svg("g", { class: "centre" }, svg("title", {}, centre), box(middle, shorten(centre, LABEL_LENGTH - 2))),
    draw(right, middle, 1),
  );
  const frame = card(label, drawing);
  // A picture that is wider than the screen opens at its centre.
  const observer = new ResizeObserver(() => {
    frame.scrollLeft = middle.x - frame.clientWidth / 2;
    if (frame.clientWidth) observer.disconnect();
  });
  observer.observe(frame);
  return frame;
}

/**
 * @param {Tree} tree
 * @returns {number}
 */
function leaves({ branches, more }) {
  const ofBranches = branches.reduce((sum, branch) => sum + leaves(branch.tree), 0);
  return Math.max(ofBranches + (more ? 1 : 0), 1);
}

/**
 * @param {Tree} tree
 * @returns {number}
 */
function depth({ branches, more }) {
  return Math.max(more ? 1 : 0, ...branches.map((branch) => 1 + depth(branch.tree)));
}

/**
 * @param {Tree} tree
 * @param {{x: number, y: number}} parent
 * @param {-1 | 1} side Left or right.
 * @returns {Element[]}
 */
function draw(tree, parent, side) {
  const x = parent.x + side * STEP.x;
  const names = tree.branches.map((branch) => branch.name);
  const labels = distinctLabels(names, LABEL_LENGTH);
  const drawn = [];
  let top = parent.y - (leaves(tree) * STEP.y) / 2;
  for (const [position, branch] of tree.branches.entries()) {
    const height = leaves(branch.tree) * STEP.y;
    const own = { x, y: top + height / 2 };
    const shapes = box(own, labels[position] ?? "", shorten(branch.predicate, 26));
    const link = svg("a", { href: address("ci", { id: branch.id }) }, svg("title", {}, branch.name), shapes);
    drawn.push(side < 0 ? arrow(own, parent) : arrow(parent, own), link, ...draw(branch.tree, own, side));
    top += height;
  }
  if (tree.more) {
    const own = { x, y: top + STEP.y / 2 };
    const link = svg("a", { class: "more", href: tree.more.href }, box(own, tree.more.text));
    drawn.push(side < 0 ? arrow(own, parent) : arrow(parent, own), link);
  }
  return drawn;
}

/**
 * @param {{x: number, y: number}} from The middle of the box to the left.
 * @param {{x: number, y: number}} to
 */
function arrow(from, to) {
  const start = from.x + BOX.width / 2;
  const end = to.x - BOX.width / 2;
  const d = `M${start},${from.y} H${(start + end) / 2 - 3} V${to.y} H${end}`;
  return svg("path", { d, "marker-end": "url(#arrow)" });
}

/**
 * @param {{x: number, y: number}} middle
 * @param {string} text
 * @param {string} [caption]
 */
function box({ x, y }, text, caption) {
  return [
    svg("rect", { x: x - BOX.width / 2, y: y - BOX.height / 2, ...BOX, rx: 6 }),
    svg("text", { class: "label", x, y: caption ? y - 7 : y }, text),
    caption && svg("text", { class: "caption", x, y: y + 9 }, caption),
  ];
}
