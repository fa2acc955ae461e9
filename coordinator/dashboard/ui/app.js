// @ts-check
import { get, signOut, trouble } from "./api.js";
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
  const session = await get("/v1/session");
  document.body.classList.toggle("read-only", session.read_only);
  document.querySelector(".reads")?.toggleAttribute("hidden", !session.read_only);
}
