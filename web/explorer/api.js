// Calls the GraphQL API.

/** The server's reason for a failure. */
export class Refusal extends Error {
  /** @param {{message: string, extensions?: {code?: string}}} error */
  constructor(error) {
    super(error.message);
    this.code = error.extensions?.code;
  }
}

/** @param {string} token It is kept until the tab is closed. */
export function setToken(token) {
  sessionStorage.setItem("token", token);
}

/**
 * @param {string} text
 * @param {Record<string, unknown>} variables
 * @returns {Promise<any>}
 */
export async function query(text, variables = {}) {
  const token = sessionStorage.getItem("token");
  const response = await fetch("graphql", {
    method: "POST",
    headers: { "Content-Type": "application/json", ...(token && { Authorization: `Bearer ${token}` }) },
    body: JSON.stringify({ query: text, variables }),
  });
  const reply = await response.json();
  if (reply.errors) throw new Refusal(reply.errors[0]);
  return reply.data;
}
