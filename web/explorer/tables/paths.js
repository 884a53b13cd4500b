// A control for a name in a table, which may follow relations: `hypervisor`, then `site`, then `name`.

import { html } from "../core/dom.js";
import { select } from "../parts/forms.js";

/** @import { Kind } from "../core/server.js" */
/** @import { Entries } from "../parts/forms.js" */

/**
 * What a table's names can be.
 * @typedef {object} Names
 * @property {Kind[]} kinds All of them.
 * @property {Kind} [kind] The table's.
 * @property {string[]} own The fields of that kind, or without one the attributes.
 */

/** The server's limit. */
const MAX_RELATIONS = 8;
const COUNT = "(count)";

/**
 * Choosing a relation brings up a further list, of what lies at its other end.
 * @param {string} label
 * @param {string} name
 * @param {Names} names
 * @param {string} [nothing] The text of the empty choice, if it has one.
 */
export function pathControl(label, name, { kinds, kind, own }, nothing) {
  const optional = nothing ? [{ value: "", text: nothing }] : [];
  if (!kind) return select(label, name, [...optional, ...own]);

  /**
   * @param {Kind} holder
   * @param {Kind["relationDefinitions"][number][]} way The relations that lead to it.
   * @returns {HTMLElement}
   */
  const step = (holder, way) => {
    const last = way.at(-1);
    const onward = way.length < MAX_RELATIONS ? holder.relationDefinitions : [];
    const choices = [
      ...(last ? [] : optional),
      ...holder.fieldDefinitions.map((field) => field.name),
      ...(holder.fieldDefinitions.some((field) => field.name === "lastSeen") ? [] : ["lastSeen"]),
      ...(last?.fields.map((field) => ({ value: `@${field.name}`, text: `${field.name} (of the relation)` })) ?? []),
      ...(last ? [{ value: COUNT, text: "how many" }] : []),
      ...onward.map((relation) => ({ value: relation.name, text: `${relation.name} ›` })),
    ];
    const list = select(last ? `Of ${last.name}` : label, name, choices);
    const next = html("div", { class: "path" });
    list.addEventListener("change", (event) => {
      const chosen = /** @type {HTMLSelectElement} */ (event.target).value;
      const relation = onward.find((it) => it.name === chosen);
      const target = kinds.find((it) => it.name === relation?.kind);
      const isJson = holder.fieldDefinitions.some((field) => field.name === chosen && field.type === "JSON");
      if (relation && target) next.replaceChildren(step(target, [...way, relation]));
      else if (isJson) next.replaceChildren(html("label", {}, `Key in ${chosen}`, html("input", { name })));
      else next.replaceChildren();
    });
    return html("div", { class: "path" }, list, next);
  };
  return step(kind, []);
}

/**
 * The name as the server takes it, or "" if none was chosen.
 * @param {Entries} entries
 * @param {string} name
 */
export function pathIn(entries, name) {
  const steps = entries.all(name).filter(Boolean);
  if (steps.at(-1) === COUNT) return `count(${steps.slice(0, -1).join(".")})`;
  return steps.map((step, position) => (position === 0 || step.startsWith("@") ? step : `.${step}`)).join("");
}

/**
 * Whether a name's last step is a relation, so that its values are the names of CIs.
 * @param {string} name
 * @param {Kind} start
 * @param {Kind[]} kinds
 */
export function leadsToCis(name, start, kinds) {
  /** @type {Kind | undefined} */
  let kind = start;
  for (const step of name.replace(/\.name$/, "").split(".")) {
    /** @type {string | undefined} */
    const target = kind?.relationDefinitions.find((relation) => relation.name === step)?.kind;
    kind = kinds.find((it) => it.name === target);
  }
  return kind !== undefined;
}
