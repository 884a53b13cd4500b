// The problems that ingests have raised.

import { changedAddress, view } from "../core/address.js";
import { ask } from "../core/api.js";
import { html, pageTitle } from "../core/dom.js";
import { pagedList } from "../core/list.js";
import { presentNote } from "../parts/header.js";
import { action, ciLink, layerTag, status, time } from "../parts/links.js";

/** @import { Query } from "../core/api.js" */
/** @import { Paging } from "../core/list.js" */
/** @import { Page } from "../core/server.js" */
/** @import { IssuesQuery } from "../../test/generated/explorer.js" */

/** @type {Query<IssuesQuery>} */
const ISSUES = /* GraphQL */ `query Issues($layers: [ID!], $ci: ID, $state: IssueState!, $first: Int!, $after: String) {
  issues(layers: $layers, ci: $ci, state: $state, first: $first, after: $after) {
    totalCount pageInfo { hasNextPage endCursor }
    nodes { layer { id } kind message ciIDs firstSeenAt }
  }
}`;

/** @type {Page} */
export async function issuesPage(parameters) {
  const isResolved = parameters.get("state") === "resolved";
  const other = isResolved
    ? action("Open issues", changedAddress({ state: null }))
    : action("Resolved issues", changedAddress({ state: "resolved" }));
  return [
    pageTitle(isResolved ? "Resolved issues" : "Open issues", other),
    presentNote(),
    issueList({ state: isResolved ? "RESOLVED" : "OPEN" }),
  ];
}

/** @param {{state: "OPEN" | "RESOLVED", ci?: string}} filter */
export function issueList(filter) {
  return pagedList(
    async (/** @type {Paging} */ page) => (await ask(ISSUES, { layers: view().layers, ...filter, ...page })).issues,
    {
      name: "Issues",
      columns: [
        { heading: "Layer", cell: (issue) => layerTag(issue.layer) },
        { heading: "Issue", cell: (issue) => [status(issue.kind), html("div", { class: "cause" }, issue.message)] },
        { heading: "CIs", cell: (issue) => issue.ciIDs.map((id) => html("div", {}, ciLink(id))) },
        { heading: "Since", cell: (issue) => time(issue.firstSeenAt) },
      ],
    },
  );
}
