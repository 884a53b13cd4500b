// Guesses from the predicates of a CI's relations which other CI it is a part of.

/** @param {string} words */
const predicateWith = (words) => new RegExp(`(^|[_.])(${words})([_.]|$)`);

/** In `host has_interface port`, the end is a part of the start. */
const HOLDING = predicateWith(
  "has|contains|hosts|owns|includes|provides|serves|manages|powers|runs(?![_.](on|in)([_.]|$))",
);
/** A cable has its ends, but they are no parts of it. Nor is a package or a flaw the part of any one host. */
const LOOSE = predicateWith("cable|connection|link|termination|end|endpoint|peer|package|vulnerability");
/** In `port device switch`, the start is a part of the end. The nearer sorts of whole come first. */
const BELONGING = [
  "part_of|belongs_to|parent|child_of|installed_in",
  "device|host|virtual_machine|runs_on|runs_in",
  "rack|cluster",
  "located_in|location|site",
].map(predicateWith);

/**
 * Nothing if no relation says so. A wrong parent would mislead more than none.
 * @template Ci
 * @param {{predicate: string, from: Ci}[]} incoming
 * @param {{predicate: string, to: Ci}[]} outgoing
 */
export function parentAmong(incoming, outgoing) {
  const holder = incoming.find(({ predicate }) => HOLDING.test(predicate) && !LOOSE.test(predicate))?.from;
  const belongings = outgoing.filter(({ predicate }) => !HOLDING.test(predicate));
  const [whole, ...wider] = BELONGING.map((words) => belongings.find(({ predicate }) => words.test(predicate))?.to);
  return [whole, holder, ...wider].find(Boolean);
}
