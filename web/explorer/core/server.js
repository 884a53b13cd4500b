// What all pages need to know of the server. It is asked anew for each page.

import { view } from "./address.js";
import { ask } from "./api.js";

/** @import { Query } from "./api.js" */
/** @import { Child } from "./dom.js" */
/** @import { ServerQuery } from "../../test/generated/explorer.js" */

/** @typedef {ServerQuery} Server */
/** @typedef {(parameters: URLSearchParams, server: Server) => Promise<Child[]>} Page */

/** @type {Query<ServerQuery>} */
const SERVER = /* GraphQL */ `query Server {
  caller { name isAdmin }
  layers { id manual writable }
  kinds { name description fields columns }
}`;

export function loadServer() {
  return ask(SERVER);
}

/**
 * What the caller may mend. Nobody mends the past.
 * @param {Server} server
 */
export function rights({ caller, layers }) {
  const isPresent = !view().asOf;
  const writable = isPresent ? layers.filter((layer) => layer.writable) : [];
  const isAdmin = isPresent && caller.isAdmin;
  return {
    isAdmin,
    mayCorrect: isAdmin || writable.some((layer) => layer.manual),
    mayUpload: isAdmin || writable.some((layer) => !layer.manual),
    /** @param {string} id */
    mayWrite: (id) => writable.some((layer) => layer.id === id),
  };
}
