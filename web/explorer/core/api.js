// Calls the server's public API, and turns every way in which that can fail into a plain message.

/**
 * A GraphQL document with the type of its reply. `npm run lint` makes those types from the schema.
 * @template Reply
 * @typedef {string & {reply?: Reply}} Query
 */

/**
 * A piece of a message. One that stands for a setting has the name of that.
 * @typedef {{text: string, setting?: string}} Part
 * @typedef {{code: string, parts?: Part[]}} Details
 */

export class Failure extends Error {
  /**
   * @param {string} message
   * @param {string} code The server's, or NO_ANSWER if it gave none.
   * @param {Part[]} parts
   */
  constructor(message, code, parts = [{ text: message }]) {
    super(message);
    this.code = code;
    this.parts = parts;
  }
}

/** The token is kept until the tab is closed. */
export const token = {
  get: () => sessionStorage.getItem("token"),
  /** @param {string} secret What cannot be in a header is dropped: it came along with a copy. */
  set: (secret) => sessionStorage.setItem("token", secret.replace(/^\s*Bearer\s|[^!-~]/g, "")),
  forget: () => sessionStorage.removeItem("token"),
};

let queries = new AbortController();

/** Stops the queries of the page that is being left. */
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
export async function request(path, options = {}) {
  const headers = new Headers(options.headers);
  if (token.get()) headers.set("Authorization", `Bearer ${token.get()}`);
  const response = await fetch(path, { ...options, headers }).catch(() => {
    throw new Failure("The server cannot be reached.", "NO_ANSWER");
  });
  if (!response.ok) throw refusal(await readJson(response), response);
  return response;
}

/** @param {Response} response */
export function readJson(response) {
  return response.json().catch(() => {
    throw foreignAnswer(response);
  });
}

/**
 * @param {{errors?: {message: string, extensions?: Details}[], error?: {message?: string} & Details}} reply
 * @param {Response} [response]
 */
function refusal({ errors, error }, response) {
  const first = errors?.[0];
  if (first) return new Failure(first.message, first.extensions?.code ?? "INTERNAL", first.extensions?.parts);
  return error?.message ? new Failure(error.message, error.code, error.parts) : foreignAnswer(response);
}

/** @param {Response} [response] */
function foreignAnswer(response) {
  const message = `The server's answer did not arrive. A proxy may have answered in its place (status ${response?.status}).`;
  return new Failure(message, "NO_ANSWER");
}
