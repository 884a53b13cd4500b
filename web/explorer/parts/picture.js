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

/** @typedef {{x: number, y: number, width: number}} Box By its middle. */

const BOX_HEIGHT = 38;
const ROW_HEIGHT = BOX_HEIGHT + 8;
const GAP = 34;
const MARGIN = 12;
const PADDING = 14;
const LEAST_WIDTH = 110;
/** Only a name that is longer than this is shortened. A box is as wide as the longest of its column. */
const LABEL_LENGTH = 64;

/**
 * The arrows point from left to right.
 * @param {string} label
 * @param {string} centre The CI's name.
 * @param {{left: Tree, right: Tree}} trees
 */
export function picture(label, centre, { left, right }) {
  const name = shorten(centre, LABEL_LENGTH);
  const [leftWidths, rightWidths] = [columnWidths([left]), columnWidths([right])];
  const extent = (/** @type {number[]} */ widths) => widths.reduce((sum, width) => sum + width + GAP, MARGIN);
  const height = Math.max(leaves(left), leaves(right)) * ROW_HEIGHT + 2 * MARGIN;
  const own = widthFor([name]);
  const middle = { x: extent(leftWidths) + own / 2, y: height / 2, width: own };
  const width = extent(leftWidths) + own + extent(rightWidths);
  const arrowHead = svg("path", { d: "M0,0 L7,3.5 L0,7 z" });
  const drawing = svg(
    "svg",
    { class: "picture", width, height, viewBox: `0 0 ${width} ${height}` },
    svg("marker", { id: "arrow", markerWidth: 7, markerHeight: 7, refX: 7, refY: 3.5, orient: "auto" }, arrowHead),
    draw(left, middle, -1, leftWidths),
    svg("g", { class: "centre" }, svg("title", {}, centre), box(middle, name)),
    draw(right, middle, 1, rightWidths),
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
 * How many rows a tree takes.
 * @param {Tree} tree
 * @returns {number}
 */
export function leaves({ branches, more }) {
  const ofBranches = branches.reduce((sum, branch) => sum + leaves(branch.tree), 0);
  return Math.max(ofBranches + (more ? 1 : 0), 1);
}

/**
 * For each distance from the trees' roots, the width of its boxes.
 * @param {Tree[]} trees
 * @returns {number[]}
 */
function columnWidths(trees) {
  const texts = trees.flatMap((tree) =>
    [...labelsOf(tree), ...tree.branches.map(captionOf), tree.more?.text ?? []].flat(),
  );
  if (texts.length === 0) return [];
  return [widthFor(texts), ...columnWidths(trees.flatMap(({ branches }) => branches.map(({ tree }) => tree)))];
}

/** @param {Tree} tree */
function labelsOf({ branches }) {
  const names = branches.map((branch) => branch.name);
  return distinctLabels(names, LABEL_LENGTH);
}

/** @param {Branch} branch */
function captionOf({ predicate }) {
  return shorten(predicate, LABEL_LENGTH / 2);
}

/** @param {string[]} texts */
function widthFor(texts) {
  const canvas = document.createElement("canvas").getContext("2d");
  if (canvas) canvas.font = `600 13px ${getComputedStyle(document.body).fontFamily}`;
  return Math.max(LEAST_WIDTH, ...texts.map((text) => Math.ceil(canvas?.measureText(text).width ?? 0) + PADDING));
}

/**
 * @param {Tree} tree
 * @param {Box} parent
 * @param {-1 | 1} side Left or right.
 * @param {number[]} widths Of its own column, and of those further out.
 * @returns {Element[]}
 */
function draw(tree, parent, side, [width = 0, ...further]) {
  const x = parent.x + side * (parent.width / 2 + GAP + width / 2);
  const labels = labelsOf(tree);
  const drawn = [];
  let top = parent.y - (leaves(tree) * ROW_HEIGHT) / 2;
  for (const [position, branch] of tree.branches.entries()) {
    const height = leaves(branch.tree) * ROW_HEIGHT;
    const own = { x, y: top + height / 2, width };
    const shapes = box(own, labels[position] ?? "", captionOf(branch));
    const link = svg("a", { href: address("ci", { id: branch.id }) }, svg("title", {}, branch.name), shapes);
    drawn.push(side < 0 ? arrow(own, parent) : arrow(parent, own), link, ...draw(branch.tree, own, side, further));
    top += height;
  }
  if (tree.more) {
    const own = { x, y: top + ROW_HEIGHT / 2, width };
    const link = svg("a", { class: "more", href: tree.more.href }, box(own, tree.more.text));
    drawn.push(side < 0 ? arrow(own, parent) : arrow(parent, own), link);
  }
  return drawn;
}

/**
 * @param {Box} from The box to the left.
 * @param {Box} to
 */
function arrow(from, to) {
  const start = from.x + from.width / 2;
  const end = to.x - to.width / 2;
  const d = `M${start},${from.y} H${(start + end) / 2 - 3} V${to.y} H${end}`;
  return svg("path", { d, "marker-end": "url(#arrow)" });
}

/**
 * @param {Box} box
 * @param {string} text
 * @param {string} [caption]
 */
function box({ x, y, width }, text, caption) {
  return [
    svg("rect", { x: x - width / 2, y: y - BOX_HEIGHT / 2, width, height: BOX_HEIGHT, rx: 6 }),
    svg("text", { class: "label", x, y: caption ? y - 7 : y }, text),
    caption && svg("text", { class: "caption", x, y: y + 9 }, caption),
  ];
}
