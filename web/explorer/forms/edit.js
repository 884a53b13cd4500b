// Sends an edit of single attributes or relations.

import { ask } from "../core/api.js";
import { LAYER_CHANGE, STORED, storedChange } from "../parts/report.js";

/** @import { Query } from "../core/api.js" */
/** @import * as Api from "../../test/generated/explorer.js" */

/** @type {Query<Api.PreviewEditMutation>} */
const PREVIEW_EDIT = /* GraphQL */ `mutation PreviewEdit($input: EditInput!, $skip: Int!, $first: Int!) {
  previewEdit(input: $input) { ...LayerChange }
} ${LAYER_CHANGE}`;

/** @type {Query<Api.EditMutation>} */
const EDIT = /* GraphQL */ `mutation Edit($input: EditInput!, $previewID: ID) {
  edit(input: $input, previewID: $previewID) { ...Stored }
} ${STORED}`;

/**
 * @param {object} input The schema's `EditInput`.
 * @param {import("../parts/mend.js").Run} run
 */
export async function sendEdit(input, { dryRun, previewID, skip, first }) {
  if (dryRun) return [(await ask(PREVIEW_EDIT, { input, skip, first })).previewEdit];
  return storedChange((await ask(EDIT, { input, previewID })).edit);
}
