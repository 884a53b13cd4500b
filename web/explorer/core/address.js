// The address holds all state, as in #/table?kind=Host&layer=assets&asOf=12.
//
// The parameters `layer` and `asOf` are the view. Every link takes them along unless it names its own.

/** @typedef {Record<string, string | string[] | null | undefined>} Parameters Null and "" remove a parameter. */

const VIEW = ["layer", "asOf"];

export function currentAddress() {
  const [page = "", ...query] = location.hash.slice(2).split("?");
  return { page, parameters: new URLSearchParams(query.join("?")) };
}

/**
 * The address of a page, in the current view.
 * @param {string} page
 * @param {Parameters} own
 */
export function address(page, own = {}) {
  const view = [...currentAddress().parameters].filter(([name]) => VIEW.includes(name));
  return write(page, view, own);
}

/**
 * The current address with some parameters changed. Its lists start again at their first page.
 * @param {Parameters} changes
 */
export function changedAddress(changes) {
  const { page, parameters } = currentAddress();
  const kept = [...parameters].filter(([name]) => !name.startsWith("shown"));
  return write(page, kept, changes);
}

/**
 * Notes something in the address, without a new entry in the history.
 * @param {Parameters} changes
 */
export function amendAddress(changes) {
  const { page, parameters } = currentAddress();
  history.replaceState(history.state, "", write(page, [...parameters], changes));
}

/**
 * @param {string} page
 * @param {string[][]} kept
 * @param {Parameters} changes
 */
function write(page, kept, changes) {
  const parameters = searchParameters(changes, kept);
  return parameters.size ? `#/${page}?${parameters}` : `#/${page}`;
}

/**
 * The query of a URL.
 * @param {Parameters} changes
 * @param {string[][]} kept
 */
export function searchParameters(changes, kept = []) {
  const parameters = new URLSearchParams(kept);
  for (const [name, given] of Object.entries(changes)) {
    parameters.delete(name);
    for (const value of [given].flat()) {
      if (value) parameters.append(name, value);
    }
  }
  return parameters;
}

/** The view, as the variables of a query. */
export function view() {
  const { parameters } = currentAddress();
  const layers = parameters.getAll("layer");
  const moment = parameters.get("asOf");
  const asOf = moment && (/^\d+$/.test(moment) ? { changeset: moment } : { time: moment });
  return { layers: layers.length ? layers : null, asOf: asOf || null };
}

/**
 * Goes to an address. If that is the current one, the page is loaded afresh.
 * @param {string} target
 */
export function go(target) {
  if (target === (location.hash || "#/")) dispatchEvent(new Event("hashchange"));
  else location.hash = target;
}

/** @param {() => void} show */
export function onNavigation(show) {
  addEventListener("hashchange", show);
  // A browser does nothing for a link to where it already is.
  addEventListener("click", (event) => {
    const target = event.target instanceof Element ? event.target.closest("a")?.getAttribute("href") : null;
    const opensElsewhere = event.ctrlKey || event.metaKey || event.shiftKey;
    if (target === location.hash && !opensElsewhere) {
      event.preventDefault();
      show();
    }
  });
}
