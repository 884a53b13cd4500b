// The results of the search box.

import { pageTitle } from "../core/dom.js";
import { hitList } from "../parts/hits.js";
import { tablePage } from "./table.js";

/** @type {import("../core/server.js").Page} */
export async function searchPage(parameters, server) {
  const text = parameters.get("text")?.trim();
  return text ? [pageTitle(`CIs with “${text}”`), hitList(text)] : tablePage(parameters, server);
}
