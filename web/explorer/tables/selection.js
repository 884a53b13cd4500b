// Lets the user tick rows of a table, in order to change them together.

import { address } from "../core/address.js";
import { counted, html } from "../core/dom.js";
import { action } from "../parts/links.js";
import { parametersOf } from "./table.js";

/** @import { Column } from "../core/list.js" */
/** @import { Row, Table } from "./table.js" */

/**
 * The link leads to the form for the ticked rows, or while there are none, for all that the table has.
 * @param {Table} table
 */
export function rowSelection(table) {
  /** @type {Set<string>} */
  const ticked = new Set();
  const link = action("", "");
  const showLink = () => {
    link.textContent = ticked.size ? `Change ${counted(ticked.size, "ticked row")}` : "Change all rows";
    const rows = ticked.size ? { kind: table.kind, ci: [...ticked] } : parametersOf(table);
    link.setAttribute("href", address("change", rows));
  };
  showLink();

  /** @type {Column<Row>} */
  const column = {
    heading: html("span", { class: "unseen" }, "Ticked"),
    cell: ({ ciID, cells }) => {
      const id = ciID ?? "";
      const box = html("input", {
        type: "checkbox",
        checked: ticked.has(id),
        "aria-label": `Tick ${cells[0]?.values[0] ?? id}`,
      });
      box.addEventListener("change", () => {
        if (box.checked) ticked.add(id);
        else ticked.delete(id);
        showLink();
      });
      return box;
    },
  };
  return { link, column };
}
