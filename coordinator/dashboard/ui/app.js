// @ts-check
import { session, signOut, trouble } from "./api.js";
import { cluster } from "./cluster.js";
import { fill, h, notice } from "./dom.js";
import { files } from "./files.js";
import { job } from "./job.js";
import { jobs } from "./jobs.js";
import { submit } from "./submit.js";

/** @type {Record<string, import("./types.js").View>} */
const views = { jobs: (page, id, signal) => (id ? job : jobs)(page, id, signal), files, cluster, new: submit };

let leave = new AbortController();

async function route() {
  if (location.hash.startsWith("#token=")) return location.replace(`/signin${location.hash}`);
  leave.abort();
  const { signal } = (leave = new AbortController());
  const [, first = "", ...rest] = location.hash.split("/");
  const name = Object.hasOwn(views, first) ? first : "jobs";
  for (const link of document.querySelectorAll("nav a")) link.ariaCurrent = String(link.getAttribute("href") === `#/${name}`);
  // A new element, so that a late answer for the last view lands nowhere.
  const page = h("main", "");
  document.querySelector("main")?.replaceWith(page);
  trouble();
  try {
    await views[name](page, decodeURIComponent(rest.join("/")), signal);
  } catch (error) {
    fill(page, notice("failed", /** @type {Error} */ (error).message));
  }
}

addEventListener("hashchange", route);
document.getElementById("sign-out")?.addEventListener("click", signOut);
route();
if (!location.hash.startsWith("#token=")) {
  const { name, read_only, scoped = false } = await session();
  document.body.classList.toggle("read-only", read_only);
  document.querySelector('nav a[href="#/cluster"]')?.toggleAttribute("hidden", scoped);
  const badge = document.querySelector(".reads");
  badge?.toggleAttribute("hidden", !read_only && !scoped);
  if (scoped) badge?.replaceChildren(name);
}
