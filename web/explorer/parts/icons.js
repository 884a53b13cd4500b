// Small line drawings, on a grid of 20 by 20.

import { svg } from "../core/dom.js";

const PATHS = {
  logo: "M2 6.5 10 3l8 3.5-8 3.5zM2 10.2l8 3.5 8-3.5M2 13.8l8 3.5 8-3.5",
  home: "M3 3h6v8H3zM12 3h5v4h-5zM12 10h5v7h-5zM3 14h6v3H3z",
  table: "M3 4h14v12H3zM3 8h14M3 12h14M8 4v12",
  health: "M2 10h4l2-6 4 12 2-6h4",
  sources: "M10 2v9M6.5 7.5 10 11l3.5-3.5M3 12v5h14v-5",
  changesets: "M10 3a7 7 0 1 0 0 14 7 7 0 0 0 0-14zM10 6v4l3 2",
  issues: "M10 3 2 17h16zM10 8v4M10 14.5v.1",
  attention: "M5 18V3M5 3h11l-3 4 3 4H5",
  integrations: "M7 2v4M13 2v4M4 6h12v3a6 5 0 0 1-12 0zM10 14v4",
  code: "M7 5l-5 5 5 5M13 5l5 5-5 5",
};

/** @typedef {keyof typeof PATHS} Icon */

/** @param {Icon} name */
export function icon(name) {
  return svg("svg", { class: "icon", viewBox: "0 0 20 20", "aria-hidden": "true" }, svg("path", { d: PATHS[name] }));
}
