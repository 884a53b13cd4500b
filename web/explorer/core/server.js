// What all pages need to know of the server. It is asked anew for each page.

import { view } from "./address.js";
import { ask } from "./api.js";

/** @import { Query } from "./api.js" */
/** @import { Child } from "./dom.js" */
/** @import { LatestChangesetQuery, ServerQuery } from "../../test/generated/explorer.js" */

/** @typedef {ServerQuery} Server */
/** @typedef {Server["kinds"][number]} Kind */
/** @typedef {(parameters: URLSearchParams, server: Server) => Promise<Child[]>} Page */

/** @type {Query<ServerQuery>} */
const SERVER = /* GraphQL */ `query Server {
  caller { name isAdmin }
  layers { id manual writable only }
  kinds {
    name description fieldDefinitions { ...FieldDefinition }
    relationDefinitions { name description kind one linkFields fields { ...FieldDefinition } }
  }
  changesets(first: 1) { nodes { id } }
}
fragment FieldDefinition on FieldDefinition { name description type isList required oneOf }`;

/** @type {Query<LatestChangesetQuery>} */
const LATEST_CHANGESET = /* GraphQL */ `query LatestChangeset { changesets(first: 1) { nodes { id } } }`;

/** @type {string | undefined} */
let lastKnown;

export async function loadServer() {
  const server = await ask(SERVER);
  lastKnown = server.changesets.nodes[0]?.id;
  return server;
}

/** The latest changeset when the page began to load. */
export function lastKnownChangeset() {
  return lastKnown;
}

export async function latestChangeset() {
  return (await ask(LATEST_CHANGESET)).changesets.nodes[0]?.id;
}

/**
 * What the caller may mend. Nobody mends the past.
 * @param {Server} server
 */
export function rights({ caller, layers }) {
  const isPresent = !view().asOf;
  const writable = isPresent ? layers.filter((layer) => layer.writable) : [];
  const isAdmin = isPresent && caller.isAdmin;
  const manual = writable.filter((layer) => layer.manual);
  return {
    isAdmin,
    /** The admin can make a manual layer if there is none. */
    mayCorrect: isAdmin || manual.length > 0,
    mayUpload: isAdmin || writable.some((layer) => !layer.manual && layer.only.length === 0),
    /** @param {string} id */
    mayWrite: (id) => writable.some((layer) => layer.id === id),
    /**
     * The manual layers in which some CIs of a kind may be the caller's.
     * @param {string} kind
     */
    layersFor: (kind) => manual.filter((layer) => layer.only.length === 0 || teamConditions(layer, kind).length > 0),
  };
}

/**
 * The conditions on one kind to which the caller's writes are limited, such as `team=shop`.
 * @param {{only: string[]}} layer
 * @param {string} kind
 */
export function teamConditions({ only }, kind) {
  return only.flatMap((text) => {
    const [ofKind = "", ...condition] = text.split(":");
    return ofKind.trim() === kind ? condition.join(":").trim() : [];
  });
}
