// Guesses from a predicate which of its ends is a part of the other.

const HOLDING =
  /(^|[_.])(has|contains|hosts|owns|includes|provides|serves|manages|powers|runs(?![_.](on|in)([_.]|$)))([_.]|$)/;

/**
 * In `vm runs_on host`, the start depends on the end. In `host has_interface port` it is the other way round.
 * @param {string} predicate
 */
export function holdsItsEnd(predicate) {
  return HOLDING.test(predicate);
}
