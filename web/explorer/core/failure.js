// Turns every way in which a call can fail into a plain message.

/**
 * A piece of a message. One that stands for a setting has the name of that, and one for a CI has its ID.
 * @typedef {{text: string, setting?: string, ciID?: string}} Part
 * @typedef {{code: string, place?: string[], parts?: Part[]}} Details
 */

export class Failure extends Error {
  /**
   * @param {string} message
   * @param {Details} details The code is the server's, or NO_ANSWER if it gave none.
   */
  constructor(message, { code, place = [], parts = [{ text: message }] }) {
    super(message);
    this.code = code;
    this.place = place;
    this.parts = parts;
  }
}

/**
 * Gives a response that succeeded.
 * @param {Promise<Response>} fetching
 */
export async function successful(fetching) {
  const response = await fetching.catch((error) => {
    if (error instanceof Failure) throw error;
    throw new Failure("The server cannot be reached.", { code: "NO_ANSWER" });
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
export function refusal({ errors, error }, response) {
  const first = errors?.[0];
  if (first) return new Failure(first.message, first.extensions ?? { code: "INTERNAL" });
  return error?.message ? new Failure(error.message, error) : foreignAnswer(response);
}

/** @param {Response} [response] */
function foreignAnswer(response) {
  const message = `The server's answer did not arrive. A proxy may have answered in its place (status ${response?.status}).`;
  return new Failure(message, { code: "NO_ANSWER" });
}
