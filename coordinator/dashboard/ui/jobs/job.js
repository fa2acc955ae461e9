import { ended, escapePath, get, jobPath, now, pathOf, refusedWith, send } from "../lib/api.js";
import { bar, card, figures, fill, h, refresh, swatch, table, verbatim } from "../lib/dom.js";
import { bytes, count, duration, elapsed, idle, percent, some, stageName } from "../lib/format.js";
import { Pager } from "../lib/pager.js";
import { may } from "../lib/rights.js";
import { obtain, repeat } from "../lib/status.js";
import { yaml } from "../lib/yaml.js";
import { Attempts, slow, stageColour } from "./attempts.js";
import { graph } from "./graph.js";
import { logs } from "./logs.js";
import { outcome } from "./outcome.js";
import { Timeline } from "./timeline.js";

/** @typedef {import("../lib/types.js").Job} Job */
/** @typedef {import("../lib/dom.js").Child} Child */

// A cancelled attempt's log arrives a little after its job's end.
const afterEnd = 10e3;

/** @param {Job} job @returns {Child[]} */
function summary(job) {
  const { tasks, locality: { host, rack, remote } } = job;
  const maps = host + rack + remote;
  const done = job.pages ? `${count(job.pages.done)} of about ${count(job.pages.expected)} pages` : `${count(tasks.done)} of ${count(tasks.total)} tasks`;
  const wait = job.started && `first task after ${duration(Date.parse(job.started) - Date.parse(job.submitted))}`;
  return [
    figures(
      ["Progress", percent(job.progress), job.seconds_left ? `${done}, ${duration(1000 * job.seconds_left)} left` : done],
      ["Time", elapsed(job), job.earlier ? `without ${duration(idle(job, Infinity))} stopped` : wait],
      ["Attempts", count(tasks.attempts), `${count(tasks.running)} running, ${some(tasks.speculative, "backup")}`],
      ["Read on own host", maps ? percent(host / maps) : "–", `${count(host)} host, ${count(rack)} rack, ${count(remote)} remote`],
      ["Cost", duration(job.cost.slot_seconds * 1000), `of slots; read ${bytes(job.cost.read_bytes)}, wrote ${bytes(job.cost.written_bytes)}`],
      ["Cached tasks", count(tasks.cached)],
      ["Rejects", count(job.rejects)],
    ),
    bar(job.progress, job.partial ? "partial" : job.state),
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
      times && h("span", { className: slow(times.longest, times) ? "pill waiting" : "", title: "The longest task against the median" }, skew),
    ];
  });
  const counters = Object.entries(job.counters ?? {}).map(([name, value]) => [name, count(value)]);
  return [
    card("Stages", table(["Stage", ">Tasks", ">Median", ">Longest", ">Skew"], stages, "Not planned yet.")),
    card("Counters", table(["Counter", ">Total"], counters, "Nothing counted yet.")),
  ];
}

/** @param {string} id @param {AbortSignal} signal @returns {Pager<import("../lib/types.js").List<Record<string, unknown>>>} */
function rejectList(id, signal) {
  return new Pager("rejects", (after) => get(`${jobPath(id)}/rejects`, signal, { after, limit: 50 }), (body, { items }) => {
    const keys = [...new Set(items.flatMap(Object.keys))].filter((key) => key !== "version");
    const cell = (/** @type {unknown} */ value) => (typeof value === "string" ? value : JSON.stringify(value));
    refresh(body, table(keys, items.map((/** @type {Record<string, unknown>} */ reject) => keys.map((key) => cell(reject[key]))), "Nothing was rejected."));
  }, h("h2", "", "Rejects"));
}

/** A job of the first release has none. @param {string} id @param {AbortSignal} signal @returns {Promise<import("../lib/types.js").Spec | undefined>} */
function specOf(id, signal) {
  return obtain(`${jobPath(id)}/spec`, signal).catch((error) => (refusedWith(error, 409) || refusedWith(error, 404) ? undefined : Promise.reject(error)));
}

/** @param {string} location @param {AbortSignal} signal @returns {Promise<boolean>} */
const exists = (location, signal) => get(`/v1/stat/${escapePath(pathOf(location))}`, signal).then(() => true, () => false);

/** @type {import("../lib/types.js").View} */
export async function jobPage(page, id, signal) {
  const [first, spec] = await Promise.all([obtain(jobPath(id), signal), specOf(id, signal)]);
  /** @type {Job} */
  let status = first;
  let [seenRunning, unfetched, actions] = [false, false, 0];
  const nameOf = (/** @type {number} */ number) => {
    const stage = status.stages?.find((s) => s.number === number);
    return stage ? stageName(stage) : `stage ${number}`;
  };
  const [attempts, timeline, said, rejects] = [new Attempts(), new Timeline(nameOf, signal), logs(id, nameOf, signal), rejectList(id, signal)];
  const [top, middle, steps, columns] = [h("div", "stack"), h("section", "card stack"), h("div", "stack"), h("div", "columns")];
  const rejected = h("section", "card", rejects.element);
  const given = spec && card("Spec", verbatim(yaml({ ...spec, transfer: undefined })));
  fill(page, top, middle, steps, timeline.element, columns, rejected, said.element, given);

  /** @param {string} action */
  async function act(action) {
    const answer = await send("POST", `${jobPath(id)}/${action}`);
    actions++;
    show(answer);
  }
  /** @param {Job} fresh */
  function show(fresh) {
    status = fresh;
    seenRunning ||= !ended(status);
    refresh(top, ...outcome({ ...status, printed: unfetched ? status.printed : undefined }, spec, seenRunning, act));
    refresh(middle, ...summary(status));
    refresh(steps, status.steps && status.steps.length > 1 && card("Steps", graph(status.steps)));
    refresh(columns, ...details(status, attempts));
    rejected.hidden = !status.rejects;
  }
  show(status);

  // A job that has ended is asked for too, since anyone may resume it.
  const following = repeat(() => (ended(status) ? 1000 : 300), signal, async () => {
    const [before, fresh] = [actions, await get(jobPath(id), signal)];
    if (before === actions) show(fresh);
  });
  let loaded = { end: "", at: 0 };
  const detailing = repeat(200, signal, async () => {
    const [{ ended: end = "" }, at] = [status, now()];
    if (end === loaded.end && (Math.abs(at - loaded.at) < 1000 || loaded.at - Date.parse(end) > afterEnd)) return;
    await Promise.all([attempts.load(status, signal), said.load(), status.rejects && rejects.load()]);
    unfetched = !!end && !!status.printed && may.change(status.owner) && (await exists(status.printed, signal));
    timeline.show(attempts.spans, Date.parse(status.submitted));
    show(status);
    loaded = { end, at };
  });
  await Promise.all([following, detailing]);
}
