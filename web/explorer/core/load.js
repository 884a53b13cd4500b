// The one way to wait for the server: a sign while it loads, and a way on if it fails or never answers.

import { abortQueries } from "./api.js";
import { button, html, replace } from "./dom.js";
import { Failure } from "./failure.js";
import { signIn } from "./sign-in.js";

/** @import { Child } from "./dom.js" */

/** After so many milliseconds without an answer, the user is told so. */
const PATIENCE = 8000;

/** @type {Set<Promise<unknown>>} */
const pending = new Set();

/**
 * Gives an element at once, and fills it with what `load` makes.
 * @param {() => Promise<Child[]>} load
 * @param {string} activity
 */
export function loading(load, activity = "Loading…") {
  const region = html("div", { tabindex: -1 });
  let giveUp = () => {};
  const attempt = () => {
    giveUp();
    let isCurrent = true;
    const givenUp = new Promise((resolve) => {
      giveUp = () => {
        isCurrent = false;
        resolve(null);
      };
    });
    replace(region, waiting(activity, "The server has not answered yet. ", button("Try again", afterHang)));
    const shown = load().then(
      (content) => isCurrent && replace(region, ...content),
      async (error) => {
        const content = await wayOn(error, retry, region.parentElement?.tagName === "MAIN");
        if (!isCurrent) return;
        replace(region, ...content);
        region.querySelector(/** @type {"input"} */ (".sign-in :is(input, button)"))?.focus();
      },
    );
    const done = Promise.race([shown, givenUp]);
    pending.add(done);
    done.finally(() => pending.delete(done));
  };
  const retry = () => {
    attempt();
    region.focus();
  };
  const afterHang = () => {
    abortQueries();
    retry();
  };
  attempt();
  return region;
}

/** Waits for all regions, and for those that they have started. */
export async function allLoaded() {
  while (pending.size) await Promise.all(pending);
}

/**
 * A sign that something is under way.
 * @param {string} activity
 * @param {...Child} ifLong What it gains if that takes long.
 */
export function waiting(activity, ...ifLong) {
  const sign = html("p", { class: "loading", role: "status" }, activity);
  setTimeout(() => replace(sign, `${activity} `, ...ifLong), PATIENCE);
  return sign;
}

/**
 * What went wrong, and how to go on.
 * @param {unknown} error
 * @param {() => void} retry
 * @returns {Promise<Child[]>}
 */
export async function wayOn(error, retry, isPage = false) {
  if (error instanceof Failure && error.code === "UNAUTHENTICATED") return [await signIn(retry, isPage)];
  const isLasting = error instanceof Failure && ["INVALID_INPUT", "FORBIDDEN"].includes(error.code);
  return [failure(error), !isLasting && button("Try again", retry)];
}

/** @param {unknown} error */
export function failure(error) {
  if (!(error instanceof Failure)) reportError(error);
  const message = error instanceof Error ? error.message : String(error);
  // The server's messages start in lower case. One that starts with a name must keep its spelling.
  const sentence = message.replace(/^(the|this|there|it|an?|no) /, (word) => word[0].toUpperCase() + word.slice(1));
  return html("p", { class: "alert", role: "alert" }, sentence);
}

/**
 * A button for something that takes a while. How that is going, or what went wrong, stands beside it.
 * @param {string} label
 * @param {() => Promise<unknown>} act
 */
export function taskButton(label, act) {
  const progress = html("div", { class: "progress" });
  const run = async () => {
    await act();
    return [];
  };
  const start = () => {
    if (!progress.querySelector(".loading")) replace(progress, loading(run));
  };
  return [button(label, start), progress];
}
