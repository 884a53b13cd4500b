// The page of likely duplicates and orphaned corrections.

import { html } from "./dom.js";
import { address, ciLink, PAGE, pagedTable } from "./parts.js";

/** @param {Record<string, string | undefined>} options */
export async function attention({ by = "__name" }) {
  const input = /** @type {HTMLInputElement} */ (html("input", { value: by, required: "" }));
  const form = html(
    "form",
    {},
    html("label", {}, "CIs that share these attributes, with commas between: ", input),
    html("button", {}, "Find"),
  );
  form.addEventListener("submit", (event) => {
    event.preventDefault();
    location.hash = address("attention", { by: input.value });
  });
  const duplicates = await pagedTable(
    `query($names: [String!]!, $after: String) {
      list: duplicates(attributes: $names, first: 25, after: $after) { ${PAGE} nodes { values cis { id name } } } }`,
    { names: by.split(",").map((name) => name.trim()) },
    ["Shared", "CIs"],
    (group) => [
      group.values.join(", "),
      group.cis.map((/** @type {any} */ ci) => html("div", {}, ciLink(ci.id, ci.name))),
    ],
  );
  const orphans = await pagedTable(
    `query($after: String) { list: orphans(first: 25, after: $after) { ${PAGE} nodes { id name attributes { name value { values } } } } }`,
    {},
    ["CI", "Corrections"],
    (ci) => [
      ciLink(ci.id, ci.name),
      ci.attributes.map((/** @type {any} */ it) => `${it.name}: ${it.value.values}`).join(" · "),
    ],
  );
  return [
    html("h1", {}, "Needs a hand"),
    html("h2", {}, "Likely duplicates"),
    form,
    duplicates,
    html("h2", {}, "Corrections on CIs that no source reports any more"),
    orphans,
  ];
}
