// Calls the server's public API.

import { readJson, refusal, successful } from "./failure.js";
import { fetchAsCaller } from "./session.js";

/**
 * A GraphQL document with the type of its reply. `npm run lint` makes those types from the schema.
 * @template Reply
 * @typedef {string & {reply?: Reply}} Query
 */

let queries = new AbortController();

/** Stops the queries that are under way, so that they leave the browser's few connections to new ones. */
export function abortQueries() {
  queries.abort();
  queries = new AbortController();
}

/**
 * @template Reply
 * @param {Query<Reply>} query
 * @param {Record<string, unknown>} variables
 * @returns {Promise<Reply>}
 */
export async function ask(query, variables = {}) {
  const response = await request("graphql", {
    method: "POST",
    headers: { "Content-Type": "application/json" },
    body: JSON.stringify({ query, variables }),
    signal: query.trimStart().startsWith("mutation") ? null : queries.signal,
  });
  const reply = await readJson(response);
  if (reply.errors) throw refusal(reply);
  return reply.data;
}

/**
 * @param {string} path
 * @param {RequestInit} options
 */
export function request(path, options = {}) {
  return successful(fetchAsCaller(path, options));
}
