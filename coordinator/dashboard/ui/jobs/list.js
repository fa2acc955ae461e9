import { load } from "../cluster/cluster.js";
import { get } from "../lib/api.js";
import { bar, fill, h, heading, refresh, table } from "../lib/dom.js";
import { count, date, elapsed } from "../lib/format.js";
import { Pager, searchBox } from "../lib/pager.js";
import { address, asked } from "../lib/place.js";
import { may, me } from "../lib/rights.js";
import { repeat } from "../lib/status.js";
import { statePill } from "./outcome.js";

/** @typedef {import("../lib/types.js").Job} Job */

/** @param {Job} job @returns {import("../lib/dom.js").Child[]} */
function row(job) {
  return [
    h("a", { href: address("jobs", job.id), title: job.error }, job.name || job.id),
    h("code", "muted", job.id),
    job.owner,
    statePill(job),
    bar(job.progress, job.partial ? "partial" : job.state),
    `${count(job.tasks.done)} of ${count(job.tasks.total)}`,
    elapsed(job),
    date(job.submitted),
  ];
}

/** @type {import("../lib/types.js").View} */
export async function jobs(page, _, signal) {
  const states = ["queued", "running", "succeeded", "failed", "cancelled"].map((state) => new Option(state));
  const filters = [searchBox("name", "Search by name"), h("select", { name: "state", ariaLabel: "State" }, new Option("Any state", ""), ...states)];
  if (!me.scoped) filters.push(searchBox("owner", "Owner"));
  const chosen = () => Object.fromEntries(filters.map(({ name }) => [name, asked().get(name)]));
  const empty = () => (asked().size ? "No job matches." : `No jobs yet.${may.run() ? " Upload some files, then start one." : ""}`);

  /** @type {Pager<import("../lib/types.js").List<Job>>} */
  const list = new Pager("after", (after) => get("/v1/jobs", signal, { after, limit: 50, ...chosen() }), (body, { items }) => {
    refresh(body, table(["Job", "Id", "Owner", "State", "Progress", ">Tasks", ">Time", ">Submitted"], items.map(row), empty()));
  }, ...filters);
  list.filterBy(...filters);
  const summary = may.seeCluster() && h("section", "card");
  fill(page, heading("Jobs"), summary, h("section", "card", list.element));
  await repeat(1000, signal, async () => {
    if (summary) refresh(summary, load(await get("/v1/cluster", signal)));
    await list.load();
  });
}
