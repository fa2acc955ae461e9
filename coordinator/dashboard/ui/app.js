import { cluster } from "./cluster/cluster.js";
import { files } from "./files/browse.js";
import { trash } from "./files/trash.js";
import { showUploads } from "./files/tray.js";
import { uploading } from "./files/upload.js";
import { deployed, functions } from "./functions.js";
import { jobPage } from "./jobs/job.js";
import { jobs } from "./jobs/list.js";
import { submit } from "./jobs/submit.js";
import { explain, leave, signedIn, signOut } from "./lib/api.js";
import { ask, complain } from "./lib/controls.js";
import { fill, focus, h, notice } from "./lib/dom.js";
import { here } from "./lib/place.js";
import { may, me } from "./lib/rights.js";
import { keepWatch, obtain } from "./lib/status.js";
import { sql } from "./sql/sql.js";
import { keyed, tables } from "./tables.js";
import { tokens } from "./tokens.js";

/** @typedef {import("./lib/types.js").View} View */

/**
 * By the first part of the address: the view, that of an address with more parts, who may see them, and the tab that they are under.
 * @type {Record<string, {view: View, one?: View, allowed?: () => boolean, tab?: string}>}
 */
const routes = {
  jobs: { view: jobs, one: jobPage },
  new: { view: submit, allowed: may.run, tab: "jobs" },
  files: { view: files },
  trash: { view: trash, tab: "files" },
  sql: { view: sql, allowed: may.run },
  functions: { view: functions, one: deployed },
  tables: { view: tables, one: keyed },
  cluster: { view: cluster, allowed: may.seeCluster },
  tokens: { view: tokens, allowed: may.administer },
};

/** @param {string} id @returns {HTMLElement} */
const part = (id) => /** @type {HTMLElement} */ (document.getElementById(id));

/** @param {string} text @returns {string} as it is, if it was typed with a bare % */
function unescaped(text) {
  try {
    return decodeURIComponent(text);
  } catch {
    return text;
  }
}

let shown = new AbortController();

/** @param {Event} [navigation] */
async function route(navigation) {
  if (location.hash.startsWith("#token=")) return leave(location.hash);
  shown.abort();
  const own = (shown = new AbortController());
  const [, first = "", ...rest] = here()[0].split("/");
  const name = Object.hasOwn(routes, first) ? first : "jobs";
  const { view, one = view, allowed, tab = name } = routes[name];
  const argument = unescaped(rest.join("/"));
  for (const link of document.querySelectorAll("nav a")) {
    link.ariaCurrent = link.getAttribute("href") === `#/${tab}` ? "page" : null;
    if (link.ariaCurrent) document.title = [argument, link.textContent, "Drover"].filter(Boolean).join(" · ");
  }
  // A new element, so that a late answer for the last view lands nowhere.
  const page = h("main", "");
  document.querySelector("main")?.replaceWith(page);
  complain();
  scrollTo(0, 0);
  if (navigation) focus(page);
  try {
    if (allowed && !allowed()) throw new Error("This token may not use this page.");
    await (argument ? one : view)(page, argument, own.signal);
  } catch (error) {
    own.abort();
    fill(page, notice("failed", explain(error)));
  }
}

async function start() {
  if (location.hash.startsWith("#token=") || !signedIn()) return leave(location.hash);
  for (const event of ["storage", "pageshow"]) addEventListener(event, () => signedIn() || leave());
  part("skip").onclick = () => focus(document.querySelector("main") ?? document.body);
  part("sign-out").onclick = () => (uploading() ? ask("Sign out?", "Sign out", [h("p", "", "The upload that is under way will stop.")], () => signOut()) : signOut());
  void keepWatch();
  Object.assign(me, await obtain("/v1/session", shown.signal));
  for (const link of document.querySelectorAll("header a")) link.toggleAttribute("hidden", routes[link.getAttribute("href")?.slice(2) ?? ""].allowed?.() === false);
  Object.assign(part("who"), { hidden: may.administer(), textContent: me.read_only ? "read-only" : me.name });
  showUploads(part("uploads"));
  addEventListener("hashchange", route);
  await route();
}

await start();
