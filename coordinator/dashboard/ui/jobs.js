// @ts-check
import { get, repeat, session } from "./api.js";
import { load } from "./cluster.js";
import { bar, fill, h, pages, pill, refresh, table } from "./dom.js";
import { count, date, elapsed } from "./format.js";

/** @param {import("./types.js").Job} job @returns {import("./dom.js").Child[]} */
function row(job) {
  return [
    h("a", { href: `#/jobs/${encodeURIComponent(job.id)}`, title: job.error }, job.name || job.id),
    h("code", "muted", job.id),
    job.owner,
    pill(job.state),
    bar(job.progress, job.state),
    `${count(job.tasks.done)} of ${count(job.tasks.total)}`,
    elapsed(job),
    date(job.submitted),
  ];
}

/** @type {import("./types.js").View} */
export async function jobs(page, _, signal) {
  const summary = h("section", "card");
  const list = pages("/v1/jobs", 50, signal, (items) => [
    table(["Job", "Id", "Owner", "State", "Progress", ">Tasks", ">Time", ">Submitted"], items.map(row), "No jobs yet. Upload some files, then start one."),
  ]);
  fill(page, h("h1", "", "Jobs"), summary, h("section", "card", list.element));
  await repeat(1000, signal, async () => {
    const cluster = session().then(({ scoped }) => !scoped && get("/v1/cluster", signal));
    const [state] = await Promise.all([cluster, list.load()]);
    if (state) refresh(summary, load(state));
    else summary.remove();
  });
}
