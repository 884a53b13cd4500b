// The page of one CI.

import { query } from "./api.js";
import { html, row, table } from "./dom.js";
import {
  CHANGE,
  changesetLink,
  ciLink,
  difference,
  layerTag,
  PAGE,
  pagedTable,
  status,
  time,
  VALUE,
  value,
} from "./parts.js";
import { picture } from "./picture.js";

const DRAWN = 10;

/** @param {Record<string, string | undefined>} options */
export async function ci({ id }) {
  const { ci } = await query(
    `query($id: ID!) { ci(id: $id) { id name
      attributes { name value ${VALUE} layer { id } overridden { value ${VALUE} layer { id } } }
      incoming: relations(direction: INCOMING, first: ${DRAWN}) { totalCount nodes { predicate other: from { id name } } }
      outgoing: relations(direction: OUTGOING, first: ${DRAWN}) { totalCount nodes { predicate other: to { id name } } } } }`,
    { id },
  );
  const past = [html("h2", {}, "History"), await history(ci?.id ?? id)];
  if (!ci) return [html("h1", {}, id), html("p", { class: "muted" }, "No layer reports this CI now."), ...past];

  const isAllDrawn = ci.incoming.totalCount <= DRAWN && ci.outgoing.totalCount <= DRAWN;
  return [
    html("h1", {}, ci.name || ci.id),
    html("p", { class: "muted value" }, ci.id),
    html(
      "div",
      { class: "columns" },
      html(
        "section",
        {},
        html("h2", {}, "Attributes"),
        table(["Name", "Value", "Layer"], ci.attributes.flatMap(attribute)),
      ),
      html("section", {}, html("h2", {}, "Neighbours"), html("div", { class: "card" }, picture(ci))),
    ),
    ...(isAllDrawn ? [] : [html("h2", {}, "All relations"), await relations(ci.id)]),
    ...past,
  ];
}

/** @param {any} winner */
function attribute(winner) {
  const lower = winner.overridden.map((/** @type {any} */ it) => {
    const agrees = JSON.stringify(it.value.values) === JSON.stringify(winner.value.values);
    const label = html("span", { class: "muted" }, agrees ? "↳ agrees with" : "↳ overrides");
    return row([label, !agrees && html("del", {}, value(it.value)), layerTag(it.layer)]);
  });
  return [row([winner.name, value(winner.value), layerTag(winner.layer)]), ...lower];
}

/** @param {string} id */
function relations(id) {
  return pagedTable(
    `query($id: ID!, $after: String) { ci(id: $id) { list: relations(first: 50, after: $after) {
      ${PAGE} nodes { from { id name } predicate to { id name } layers { id } } } } }`,
    { id },
    ["From", "Predicate", "To", "Layers"],
    (it) => [ciLink(it.from.id, it.from.name), it.predicate, ciLink(it.to.id, it.to.name), it.layers.map(layerTag)],
  );
}

/** @param {string | undefined} id */
function history(id) {
  return pagedTable(
    `query($id: ID!, $after: String) { list: history(ci: $id, first: 25, after: $after) {
      ${PAGE} nodes { changeset { id layer { id } createdAt author } change { ${CHANGE} } } } }`,
    { id },
    ["Changeset", "Time", "Layer", "Author", "Change", "Difference"],
    ({ changeset: it, change }) => [
      changesetLink(it),
      time(it.createdAt),
      layerTag(it.layer),
      it.author,
      status(change.kind),
      difference(change),
    ],
  );
}
