// Who is calling: a token that was pasted, or one from a sign-in at the company's issuer.
//
// The server does the talking with the issuer, and src/http/oidc/sign_in.rs explains the steps.

import { Failure, readJson, refusal, successful } from "./failure.js";

/** The token is kept until the tab is closed. */
export const token = {
  get: () => sessionStorage.getItem("token"),
  /** @param {string} secret What cannot be in a header is dropped: it came along with a copy. */
  set: (secret) => {
    token.forget();
    sessionStorage.setItem("token", secret.replace(/^\s*Bearer\s|[^!-~]/g, ""));
  },
  forget: () => {
    sessionStorage.removeItem("token");
    sessionStorage.removeItem("idToken");
    sessionStorage.removeItem("wasAccepted");
  },
  isPasted: () => token.get() !== null && sessionStorage.getItem("idToken") === null,
};

/** Tells the other tabs of a sign-out. */
const otherTabs = new BroadcastChannel("sign-out");
otherTabs.addEventListener("message", () => {
  if (token.isPasted()) return;
  token.forget();
  location.reload();
});

/** @type {Promise<boolean> | undefined} */
let renewal;

/**
 * As `fetch`, with the token. One from the issuer is renewed if it has run out.
 * @param {RequestInfo | URL} path
 * @param {RequestInit} options
 */
export async function fetchAsCaller(path, options = {}) {
  const send = () => {
    const headers = new Headers(options.headers);
    if (token.get()) headers.set("Authorization", `Bearer ${token.get()}`);
    return fetch(path, { ...options, headers });
  };
  const sent = token.get();
  const response = await send();
  if (response.ok && sent !== null && !token.isPasted()) sessionStorage.setItem("wasAccepted", sent);
  if (response.status !== 401 || token.isPasted()) return response;
  // The server refuses a caller before it does anything, so even a write can be sent again.
  const hasNewToken = token.get() !== sent || (await renewOnce());
  return hasNewToken ? send() : response;
}

/** An issuer may take a refresh token that comes twice for a stolen one. So requests share a renewal, and tabs take turns. */
function renewOnce() {
  const renew = async () => {
    const response = await fetch("sign-in/renew", { method: "POST" });
    // An issuer that is down has signed nobody out.
    if (response.status >= 500 && token.get()) throw refusal(await readJson(response), response);
    if (response.ok) keep(await readJson(response));
    return response.ok;
  };
  const inTurn = async () => (navigator.locks ? await navigator.locks.request("renewal", renew) : renew());
  renewal ??= inTurn().finally(() => {
    renewal = undefined;
  });
  return renewal;
}

export async function offersSignIn() {
  return Boolean((await readJson(await successful(fetch("sign-in/offer")))).isOffered);
}

/**
 * Whether the token is from a sign-in that once worked here. An issuer that gives no refresh tokens still knows the
 * user, and leads straight back. A token that is refused at once would make that a loop.
 */
export function hasRunOut() {
  return token.get() !== null && !token.isPasted() && sessionStorage.getItem("wasAccepted") === token.get();
}

/** Leaves for the issuer. */
export async function startSignIn() {
  const { url, state, verifier } = await post("start", { page: ownUrl() });
  sessionStorage.removeItem("wasAccepted");
  sessionStorage.setItem("signIn", JSON.stringify({ state, verifier, address: location.href }));
  location.assign(url);
}

/** If the issuer has just led back here, takes the token and goes on to the address that was open before. */
export async function finishSignIn() {
  const answer = new URLSearchParams(location.search);
  if (!answer.has("state")) return;
  const begun = JSON.parse(sessionStorage.getItem("signIn") ?? "{}");
  sessionStorage.removeItem("signIn");
  const target = new URL(begun.address ?? ownUrl());
  history.replaceState(null, "", ownUrl() + target.hash);

  const failed = (/** @type {string} */ cause) => new Failure(`The sign-in failed: ${cause}`, { code: "SIGN_IN" });
  // Anyone can make a link with a code of their own.
  if (answer.get("state") !== begun.state) throw failed("it was not begun in this tab.");
  if (answer.has("error")) throw failed(answer.get("error_description") ?? answer.get("error") ?? "");
  const tokens = await post("finish", { page: ownUrl(), code: answer.get("code"), verifier: begun.verifier }).catch(
    (error) => Promise.reject(failed(error.message)),
  );
  keep(tokens);
  // The issuer knows only the explorer's URL, even if the sign-in began in GraphiQL.
  if (target.pathname !== location.pathname) location.replace(target);
}

/** Gives the URL at which the issuer signs the user out too, if there is one. */
export async function signOut() {
  const idToken = sessionStorage.getItem("idToken");
  // The token goes last: while the server still has the cookie, the next page would sign in again.
  const ended = idToken === null ? {} : await post("end", { page: ownUrl(), idToken: idToken || null });
  token.forget();
  if (idToken !== null) otherTabs.postMessage("signed out");
  return /** @type {string | undefined} */ (ended.url);
}

/** @param {{token: string, idToken: string | null}} tokens */
function keep(tokens) {
  // A renewal need not bring a new ID token.
  const idToken = tokens.idToken ?? sessionStorage.getItem("idToken") ?? "";
  token.set(tokens.token);
  sessionStorage.setItem("idToken", idToken);
}

function ownUrl() {
  return new URL(".", location.href).href;
}

/**
 * @param {string} step
 * @param {Record<string, string | null>} body
 */
async function post(step, body) {
  return readJson(await successful(fetch(`sign-in/${step}`, { method: "POST", body: JSON.stringify(body) })));
}
