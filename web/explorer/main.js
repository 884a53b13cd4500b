// Shows the page that the address names.
//
// The explorer has three habits. All state is in the address (core/address.js), so Back, reload and a shared link
// show the same thing. Everything that waits for the server goes through core/load.js. Every long list is a
// core/list.js. A page is an async function from the address's parameters to elements.

import { currentAddress, onNavigation } from "./core/address.js";
import { abortQueries } from "./core/api.js";
import { allLoaded, loading } from "./core/load.js";
import { leavePlace, restorePlace } from "./core/place.js";
import { loadServer } from "./core/server.js";
import { finishSignIn } from "./core/session.js";
import { attentionPage } from "./pages/attention.js";
import { changesetPage, changesetsPage, revertPage } from "./pages/changesets.js";
import { ciPage } from "./pages/ci.js";
import { correctPage } from "./pages/correct.js";
import { changePage, createPage } from "./pages/edit.js";
import { findingsPage, healthPage, standingPage } from "./pages/health.js";
import { homePage } from "./pages/home.js";
import { impactPage } from "./pages/impact.js";
import { integrationsPage } from "./pages/integrations.js";
import { issuesPage } from "./pages/issues.js";
import { mergePage, splitPage, unmergePage } from "./pages/merge.js";
import { reconcilePage } from "./pages/reconcile.js";
import { relationPage, relationsPage } from "./pages/relations.js";
import { removePage } from "./pages/remove.js";
import { searchPage } from "./pages/search.js";
import { runsPage, sourcesPage } from "./pages/sources.js";
import { tablePage } from "./pages/table.js";
import { uploadPage } from "./pages/upload.js";
import { announce, showAddress, showServer } from "./parts/header.js";

/** @type {Map<string, import("./core/server.js").Page>} */
const PAGES = new Map([
  ["", homePage],
  ["attention", attentionPage],
  ["change", changePage],
  ["changeset", changesetPage],
  ["changesets", changesetsPage],
  ["ci", ciPage],
  ["correct", correctPage],
  ["create", createPage],
  ["findings", findingsPage],
  ["health", healthPage],
  ["impact", impactPage],
  ["integrations", integrationsPage],
  ["issues", issuesPage],
  ["merge", mergePage],
  ["reconcile", reconcilePage],
  ["relation", relationPage],
  ["relations", relationsPage],
  ["remove", removePage],
  ["revert", revertPage],
  ["runs", runsPage],
  ["search", searchPage],
  ["sources", sourcesPage],
  ["split", splitPage],
  ["standing", standingPage],
  ["table", tablePage],
  ["unmerge", unmergePage],
  ["upload", uploadPage],
]);

const main = /** @type {HTMLElement} */ (document.querySelector("main"));

async function show() {
  leavePlace();
  abortQueries();
  showAddress();
  const { page, parameters } = currentAddress();
  const render = PAGES.get(page) ?? homePage;
  const content = loading(async () => {
    const server = await loadServer();
    showServer(server);
    return render(parameters, server);
  });
  main.replaceChildren(content);
  main.setAttribute("aria-busy", "true");
  main.focus({ preventScroll: true });

  await allLoaded();
  if (content.isConnected) {
    document.title = `${main.querySelector("h1")?.textContent ?? "Explorer"} · Stratigraph`;
    restorePlace();
    main.setAttribute("aria-busy", "false");
  }
}

await finishSignIn().catch((error) => announce(error.message));
onNavigation(show);
show();
