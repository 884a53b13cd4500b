// Saves a table as a question, which then stands on the home page, and deletes one.

import { address, go, view } from "../core/address.js";
import { ask } from "../core/api.js";
import { html, note, replace, warning } from "../core/dom.js";
import { loading, taskButton } from "../core/load.js";
import { Entries, input } from "../parts/forms.js";
import { fold } from "./controls.js";
import { isGrouped, savedQuestions, shownPart } from "./table.js";

/** @import { Table } from "./table.js" */

const SAVE = /* GraphQL */ `mutation SaveQuestion($file: String!) { saveKinds(file: $file) { questions } }`;
const DELETE = /* GraphQL */ `mutation DeleteQuestion($name: String!) { deleteQuestions(names: [$name]) }`;

/** @param {Table} table */
export function savingFold(table) {
  const rule = "A letter, and then letters, digits, _ and -";
  const form = html(
    "form",
    { class: "bar" },
    input("Title", { name: "title", required: true, size: 36 }),
    input("Short name", {
      name: "question",
      required: true,
      pattern: "[A-Za-z][\\w\\-]*",
      title: rule,
      placeholder: "old_hosts",
    }),
    html("button", {}, "Save"),
  );
  const outcome = html("div", {});
  form.addEventListener("input", () => replace(outcome));
  form.addEventListener("submit", (event) => {
    event.preventDefault();
    const entries = new Entries(form);
    const name = entries.text("question");
    const save = () => saveQuestion(name, entries.text("title"), table);
    const saveIfNew = async () => {
      const rival = (await savedQuestions()).find((question) => question.name === name);
      if (rival) return [warning(`“${rival.title}” has this short name already.`), taskButton("Replace it", save)];
      await save();
      return [];
    };
    replace(outcome, loading(saveIfNew, "Saving…"));
  });
  const { layers, asOf } = view();
  const ofView = (layers || asOf) && " The view is not saved with it.";
  return fold("Save as a question", note("It then stands on everyone's home page.", ofView), form, outcome);
}

/** @param {string} name */
export function deletingFold(name) {
  const remove = async () => {
    await ask(DELETE, { name });
    go(address(""));
  };
  const bar = html("div", { class: "bar" }, taskButton(`Delete “${name}”`, remove));
  return fold("Delete this question", note("It then leaves everyone's home page. No CI changes."), bar);
}

/**
 * @param {string} name
 * @param {string} title
 * @param {Table} table
 */
async function saveQuestion(name, title, table) {
  // Sums without groups are one number, which has no columns.
  const isSum = !isGrouped(table) && table.sums.length > 0;
  const question = isSum ? { ...table, fields: [], sort: [] } : shownPart(table);
  // JSON is YAML too.
  await ask(SAVE, { file: JSON.stringify({ questions: { [name]: { title, ...question } } }) });
  go(address("table", { question: name }));
}
