import { get } from "../lib/api.js";
import { button } from "../lib/controls.js";
import { bar, card, figures, fill, h, heading, link, notice, pill, refresh, table } from "../lib/dom.js";
import { bytes, count, date, duration, some } from "../lib/format.js";
import { fileAddress } from "../lib/place.js";
import { me } from "../lib/rights.js";
import { repeat } from "../lib/status.js";
import { Chart } from "./chart.js";

/** @typedef {import("../lib/types.js").Cluster} Cluster */
/** @typedef {import("../lib/dom.js").Child} Child */

/** The cluster at a glance. @param {Cluster} cluster @returns {HTMLElement} */
export function load({ queue, stores, workers, lost }) {
  const alive = stores?.filter((store) => store.alive).length ?? 0;
  const slots = workers?.reduce((sum, worker) => sum + (worker.state === "refused" ? 0 : worker.slots), 0) ?? 0;
  return figures(
    ["Active jobs", count(queue.jobs)],
    ["Tasks waiting", count(queue.waiting)],
    ["Tasks running", count(queue.running), queue.running && queue.task_seconds ? `about ${duration(queue.task_seconds * 1000)} each` : ""],
    ["Workers", count(workers?.length ?? 0), some(slots, "slot") + (lost ? `; ${count(lost.length)} lost in the last hour` : "")],
    ["Stores up", `${alive} of ${stores?.length ?? 0}`, bytes(stores?.reduce((sum, store) => sum + store.bytes, 0) ?? 0)],
  );
}

/** @param {Cluster} cluster @returns {Child[]} */
function members({ stores, workers, lost = [], damage, upkeep }) {
  const workerRows = [...lost.toReversed(), ...(workers ?? [])].map((w) => [
    h("code", "", w.id), w.host, w.platform, pill(w.state),
    w.heard ? `last heard ${date(w.heard)}` : bar(w.running / w.slots, "running"), !w.heard && `${w.running} of ${w.slots}`, bytes(w.memory),
  ]);
  const storeRows = (stores ?? []).map((s) => [
    h("code", "", s.name), s.host, s.rack, pill(!s.alive ? "down" : s.full ? "full" : s.draining ? "draining" : "up"), bytes(s.bytes), !!s.free && bytes(s.free),
  ]);
  const named = damage?.named ?? [];
  return [
    card("Workers", table(["Worker", "Host", "Platform", "State", "Load", ">Slots in use", ">Memory"], workerRows, "No workers are running.")),
    card("Stores", table(["Store", "Host", "Rack", "State", ">Holds", ">Free"], storeRows, "No stores.")),
    upkeep && card("Upkeep", table(["Work", "Waiting", ">Tasks"], upkeep.map((u) => [u.what, u.waiting, `${count(u.done)} of ${count(u.tasks)}`]), "")),
    damage && card("Damaged files",
      table(["File", "State", ">Replicas"], named.map((f) => [link(fileAddress(f.path), f.path), pill(f.state), `${f.replicas} of ${f.wanted}`]), "This token may read none of them."),
      damage.files > named.length && h("p", "muted", `These are ${count(named.length)} of ${count(damage.files)}; drover fs fsck names more.`)),
  ];
}

/** Looks at what the stores hold now, which otherwise may take minutes to notice. @param {HTMLElement} outcome @param {AbortSignal} signal */
async function check(outcome, signal) {
  /** @type {{files: number, damaged_files: number}} */
  const health = await get("/v1/dfs/health", signal, {}, 3600);
  fill(outcome, notice(health.damaged_files ? "failed" : "succeeded", `Of ${some(health.files, "file")}, the trash included, ${count(health.damaged_files)} lack replicas.`));
}

/** @type {import("../lib/types.js").View} */
export async function cluster(page, _, signal) {
  /** @type {import("../lib/types.js").Sample[]} */
  let samples = [];
  const whole = !me.scoped;
  const charts = !whole ? [] : [
    new Chart("Backlog", [{ key: "waiting", colour: "slow" }, { key: "running", colour: "stage-1" }], signal),
    new Chart("Fleet", [{ key: "wanted", colour: "dropped" }, { key: "workers", colour: "stage-0" }], signal),
  ];
  const draw = () => charts.forEach((chart) => chart.show(samples, Number(span.value) * 60e3));
  const span = h("select", { ariaLabel: "Time shown", onchange: draw }, ...[5, 15, 60].map((n) => new Option(`Last ${n} minutes`, String(n))));
  const [outcome, summary, lists] = [h("div", "stack"), h("section", "card"), h("div", "stack")];
  fill(page, heading("Cluster", whole && button("Check replicas", "", () => check(outcome, signal)), whole && span),
    outcome, summary, whole && h("div", "columns", ...charts.map((c) => c.element)), lists);
  await repeat(1000, signal, async () => {
    const [state, history] = await Promise.all([get("/v1/cluster", signal), whole && get("/v1/history", signal, { after: samples.at(-1)?.at })]);
    samples = samples.concat(history.items ?? []).slice(-3600);
    refresh(summary, load(state));
    refresh(lists, ...members(state));
    draw();
  });
}
