// @ts-check
import { ended, get, jobPath, repeat, request, watch } from "./api.js";
import { Attempts, slow, stageColour } from "./attempts.js";
import { bar, button, card, figures, fill, h, notice, pages, pill, refresh, swatch, table } from "./dom.js";
import { bytes, count, date, duration, elapsed, escapePath, percent, stageName } from "./format.js";
import { Timeline } from "./timeline.js";

/** @typedef {import("./types.js").Job} Job */
/** @typedef {import("./dom.js").Child} Child */

/** @param {Job} job @returns {Child[]} */
function heading(job) {
  const act = (/** @type {string} */ text) =>
    button(text, "end writes", async () => {
      await request(`${jobPath(job.id)}/${text.toLowerCase()}`, { method: "POST" });
      dispatchEvent(new Event("hashchange")); // a resumed job needs a new watch
    });
  const output = (/** @type {string} */ place) =>
    place.startsWith("dfs:///") && ended(job) ? h("a", { href: `#/files/${escapePath(place.slice(7))}` }, place) : h("span", "", place);
  return [
    h("div", "",
      h("div", "row", h("h1", "", job.name || job.id), pill(job.state), job.state !== "succeeded" && !job.cleared && act(ended(job) ? "Resume" : "Cancel")),
      h("div", "row muted facts", h("code", "", job.id), h("span", "", date(job.submitted)), ...(job.outputs ?? []).map(output))),
    job.error && notice("failed", job.error),
    job.cleared && notice("waiting", `It cannot be resumed: its work was dropped, since ${job.cleared}`),
    job.waiting && notice("waiting", `Waiting ${job.waiting}`),
    ...(job.notes ?? []).map((note) => notice("waiting", note)),
  ];
}

/** @param {Job} job @returns {Child[]} */
function summary(job) {
  const { tasks, locality: { host, rack, remote } } = job;
  const maps = host + rack + remote;
  const done = job.pages ? `${count(job.pages.done)} of about ${count(job.pages.expected)} pages` : `${count(tasks.done)} of ${count(tasks.total)} tasks`;
  return [
    figures(
      ["Progress", percent(job.progress), job.seconds_left ? `${done}, ${duration(1000 * job.seconds_left)} left` : done],
      ["Time", elapsed(job), job.started && `first task after ${duration(Date.parse(job.started) - Date.parse(job.submitted))}`],
      ["Attempts", count(tasks.attempts), `${count(tasks.running)} running, ${count(tasks.speculative)} backup${tasks.speculative === 1 ? "" : "s"}`],
      ["Read on own host", maps ? percent(host / maps) : "–", `${count(host)} host, ${count(rack)} rack, ${count(remote)} remote`],
      ["Cost", duration(job.cost.slot_seconds * 1000), `of slots; read ${bytes(job.cost.read_bytes)}, wrote ${bytes(job.cost.written_bytes)}`],
      ["Cached tasks", count(tasks.cached)],
      ["Rejects", count(job.rejects)],
    ),
    bar(job.progress, job.state),
  ];
}

/** @param {Job} job @param {Attempts} attempts @returns {Child[]} */
function details(job, attempts) {
  const stages = (job.stages ?? []).map((stage) => {
    const times = attempts.stages.get(stage.number);
    const skew = times && `${(Math.max(times.longest, 1) / Math.max(times.median, 1)).toFixed(1)}×`;
    return [
      swatch(stageColour(stage.number), stageName(stage)),
      `${count(stage.done)} of ${count(stage.total)}`,
      times && duration(times.median),
      times && duration(times.longest),
      h("span", { className: times && slow(times.longest, times) ? "pill waiting" : "", title: "The longest task against the median" }, skew),
    ];
  });
  const counters = Object.entries(job.counters ?? {}).map(([name, value]) => [name, count(value)]);
  return [
    card("Stages", table(["Stage", ">Tasks", ">Median", ">Longest", ">Skew"], stages, "Not planned yet.")),
    card("Counters", table(["Counter", ">Total"], counters, "Nothing counted yet.")),
  ];
}

/** @param {import("./types.js").Log} log @param {string} stage @returns {HTMLElement} */
function logEntry(log, stage) {
  return h("div", "stack log",
    h("div", "row", pill(log.outcome), h("span", "", `${stage}, task ${log.task}`), h("span", "muted", `${log.worker} on ${log.host}`)),
    log.error && h("p", "bad", log.error),
    log.text && h("pre", "", log.text));
}

/** @param {Record<string, unknown>[]} rejects @returns {HTMLElement} */
function rejectTable(rejects) {
  const keys = [...new Set(rejects.flatMap(Object.keys))].filter((key) => key !== "version");
  const cell = (/** @type {unknown} */ value) => (typeof value === "string" ? value : JSON.stringify(value));
  return table(keys, rejects.map((reject) => keys.map((key) => cell(reject[key]))), "Nothing was rejected.");
}

/** @type {import("./types.js").View} */
export async function job(page, id, signal) {
  /** @type {Job} */
  let status = await get(jobPath(id), signal);
  const nameOf = (/** @type {number} */ number) => {
    const stage = status.stages?.find((stage) => stage.number === number);
    return stage ? stageName(stage) : `stage ${number}`;
  };
  const attempts = new Attempts();
  const timeline = new Timeline(nameOf, signal);
  const logs = pages(`${jobPath(id)}/logs`, 20, signal, (items) =>
    items.length ? items.map((log) => logEntry(log, nameOf(log.stage))) : [h("p", "empty", "No attempt has logged anything or failed.")]);
  const rejects = pages(`${jobPath(id)}/rejects`, 50, signal, (items) => [rejectTable(items)]);
  const [top, middle, columns, rejected] = [h("div", "stack"), h("section", "card stack"), h("div", "columns"), card("Rejects", rejects.element)];
  fill(page, top, middle, timeline.element, columns, rejected, card("Logs", logs.element));

  const show = (/** @type {Job} */ job) => {
    status = job;
    refresh(top, ...heading(job));
    refresh(middle, ...summary(job));
    refresh(columns, ...details(job, attempts));
    rejected.hidden = !job.rejects;
  };
  show(status);
  await Promise.all([
    watch(id, signal, show),
    repeat(1000, signal, async () => {
      const last = ended(status);
      await Promise.all([attempts.load(id, signal), logs.load(), status.rejects && rejects.load()]);
      timeline.show(attempts.spans, Date.parse(status.submitted));
      show(status);
      return last;
    }),
  ]);
}
