// Shortens text without breaking a character.

const segmenter = new Intl.Segmenter();

/**
 * The characters as a reader sees them: an emoji with its modifiers is one.
 * @param {string} text
 * @param {number} most
 */
function characters(text, most) {
  const found = [];
  for (const { segment } of segmenter.segment(text)) {
    if (found.push(segment) >= most) break;
  }
  return found;
}

/**
 * @param {string} text
 * @param {number} length
 */
export function shorten(text, length) {
  const start = characters(text, length + 1);
  return start.length > length ? `${start.slice(0, length - 1).join("")}…` : text;
}

/**
 * The part of a text around a position in it.
 * @param {string} text
 * @param {number} position
 * @param {number} length
 */
export function excerpt(text, position, length) {
  const start = segmenter.segment(text).containing(Math.max(position - Math.floor(length / 3), 0))?.index ?? 0;
  return (start ? "…" : "") + shorten(text.slice(start), length);
}

/**
 * Shortens names such that they still differ: `datacenter-west-rack-07` may become `datac…rack-07`.
 * Names that are equal get a number.
 * @param {string[]} names
 * @param {number} length
 */
export function distinctLabels(names, length) {
  const labels = names.map((name) => {
    const short = shorten(name, length);
    const rivals = names.filter((other) => other !== name && shorten(other, length) === short);
    if (rivals.length === 0) return short;
    const own = characters(name, Infinity);
    const shared = Math.min(...rivals.map((rival) => sharedStart(own, characters(rival, Infinity))));
    const head = `${own.slice(0, 5).join("")}…`;
    const room = length - 6;
    const start = Math.min(shared - 4, own.length - room);
    return head + shorten(own.slice(start).join(""), room);
  });
  return labels.map((label, position) => {
    const earlier = labels.slice(0, position).filter((other) => other === label).length;
    return earlier ? `${shorten(label, length - 4)} (${earlier + 1})` : label;
  });
}

/**
 * How long the start is that both have.
 * @param {string | string[]} a
 * @param {string | string[]} b
 */
export function sharedStart(a, b) {
  let length = 0;
  while (length < a.length && a[length] === b[length]) length += 1;
  return length;
}
