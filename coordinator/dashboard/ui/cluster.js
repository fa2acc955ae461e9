// @ts-check
import { get, repeat } from "./api.js";
import { Chart } from "./chart.js";
import { bar, card, figures, fill, h, pill, refresh, table } from "./dom.js";
import { bytes, count, duration } from "./format.js";

/** @typedef {import("./types.js").Cluster} Cluster */

/** The cluster at a glance. @param {Cluster} cluster @returns {HTMLElement} */
export function load({ queue, stores, workers }) {
  const alive = stores?.filter((store) => store.alive).length ?? 0;
  const slots = workers?.reduce((sum, worker) => sum + (worker.state === "refused" ? 0 : worker.slots), 0) ?? 0;
  return figures(
    ["Active jobs", count(queue.jobs)],
    ["Tasks waiting", count(queue.waiting)],
    ["Tasks running", count(queue.running), queue.running && queue.task_seconds ? `about ${duration(queue.task_seconds * 1000)} each` : ""],
    ["Workers", count(workers?.length ?? 0), `${count(slots)} slots`],
    ["Stores up", `${alive} of ${stores?.length ?? 0}`, bytes(stores?.reduce((sum, store) => sum + store.bytes, 0) ?? 0)],
  );
}

/** @param {Cluster} cluster @returns {HTMLElement[]} */
function members({ queue, stores, workers }) {
  const workerRows = (workers ?? []).map((w) => [
    h("code", "", w.id), w.host, w.platform, pill(w.state), bar(w.running / w.slots, "running"), `${w.running} of ${w.slots}`, bytes(w.memory),
  ]);
  const storeRows = (stores ?? []).map((s) => [
    h("code", "", s.name), s.host, s.rack, pill(!s.alive ? "down" : s.full ? "full" : s.draining ? "draining" : "up"), bytes(s.bytes),
  ]);
  const problems = [
    ...(queue.trouble ? [`Queue: ${queue.trouble}`] : []),
    ...(stores ?? []).filter((s) => s.problem).map((s) => `Store ${s.name}: ${s.problem}`),
    ...(workers ?? []).filter((w) => w.reason).map((w) => `Worker ${w.id} is refused: ${w.reason}`),
  ];
  return [
    ...problems.map((text) => h("p", "notice failed", text)),
    card("Workers", table(["Worker", "Host", "Platform", "State", "Load", ">Slots in use", ">Memory"], workerRows, "No workers are running.")),
    card("Stores", table(["Store", "Host", "Rack", "State", ">Holds"], storeRows, "No stores.")),
  ];
}

/** @type {import("./types.js").View} */
export async function cluster(page, _, signal) {
  /** @type {import("./types.js").Sample[]} */
  let samples = [];
  const charts = [
    new Chart("Backlog", [{ key: "waiting", colour: "slow" }, { key: "running", colour: "stage-1" }], signal),
    new Chart("Fleet", [{ key: "wanted", colour: "dropped" }, { key: "workers", colour: "stage-0" }], signal),
  ];
  const draw = () => charts.forEach((chart) => chart.show(samples, Number(span.value) * 60e3));
  const span = h("select", { ariaLabel: "Time shown", onchange: draw }, ...[5, 15, 60].map((n) => new Option(`Last ${n} minutes`, String(n))));
  const [summary, lists] = [h("section", "card"), h("div", "stack")];
  fill(page, h("div", "row", h("h1", "", "Cluster"), h("div", "end", span)), summary, h("div", "columns", ...charts.map((c) => c.element)), lists);
  await repeat(1000, signal, async () => {
    const [state, history] = await Promise.all([get("/v1/cluster", signal), get("/v1/history", signal, { after: String(samples.at(-1)?.at ?? 0) })]);
    samples = samples.concat(history.items).slice(-3600);
    refresh(summary, load(state));
    refresh(lists, ...members(state));
    draw();
  });
}
