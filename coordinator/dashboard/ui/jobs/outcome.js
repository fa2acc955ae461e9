// The top of a job's page: how it stands, and the ways on.
import { download, ended, jobPath, pathOf, send } from "../lib/api.js";
import { ask, button } from "../lib/controls.js";
import { h, link, notice, pill } from "../lib/dom.js";
import { date, some } from "../lib/format.js";
import { address, fileAddress, go } from "../lib/place.js";
import { may } from "../lib/rights.js";

/** @typedef {import("../lib/types.js").Job} Job */
/** @typedef {import("../lib/types.js").Spec} Spec */
/** @typedef {import("../lib/dom.js").Child} Child */

/** @param {{state: string, partial?: boolean}} job @returns {HTMLElement} */
export const statePill = (job) => (job.partial ? pill("partial", "partly published") : pill(job.state));

/** @param {string} place @returns {HTMLElement} */
export function outputLink(place) {
  if (place.startsWith("table://")) return link(address("tables", place.slice("table://".length)), place);
  return place.startsWith("dfs:///") ? link(fileAddress(place), place) : h("span", "", place);
}

/** Whether a job has files on its client's machine, from where alone it can run again. @param {Spec} spec @returns {boolean} */
function usesOwnFiles(spec) {
  return !!spec.transfer && [spec, ...(spec.steps ?? [])].some((step) =>
    step.code || [step.input, step.named_input, step.output, step.files, step.archives].flat().some((place) => typeof place === "string" && place.startsWith("/")));
}

/** @param {Job} job @param {Spec} changes */
async function rerun(job, changes) {
  go(address("jobs", (await send("POST", `${jobPath(job.id)}/rerun`, changes)).id));
}

/** @param {Job} job */
function remove(job) {
  ask(`Remove job ${job.id}?`, "Remove", [h("p", "", "Its record, its logs and its unfinished work are dropped. What it has published stays.")], async () => {
    /** @type {{problems?: string[]}} */
    const { problems } = await send("DELETE", jobPath(job.id));
    if (problems) throw new Error(problems.join("\n"));
    go(address("jobs"));
  });
}

/** @param {Job} job @param {Spec | undefined} spec @returns {HTMLElement} */
function partial(job, spec) {
  const outputs = (job.outputs ?? []).flatMap((place, i) => [i > 0 && ", ", outputLink(place)]);
  const here = spec && !usesOwnFiles(spec);
  return notice("partial", h("div", "",
    h("p", "", h("b", "", `Published ${some(job.counters?.documents ?? 0, "document")}`), " to ", ...outputs, `, without _SUCCESS, and rejected ${some(job.rejects, "document")}.`),
    h("p", "", job.error),
    h("p", "", "Mend what is listed under Rejects, then update: only what is rejected, new or changed is made again.",
      !here && h("span", "", " Where it was submitted, run ", h("code", "", `drover job rerun ${job.id} --update`)))),
  here && may.change(job.owner) && button("Update", "primary", () => rerun(job, { update: true })));
}

/** @param {Job} job @param {(action: string) => Promise<void>} act @returns {Child} */
function stopped(job, act) {
  if (job.state !== "failed" && job.state !== "cancelled") return false;
  const resumes = job.resumable && !job.mistake;
  return notice(job.state, h("div", "",
    h("p", job.mistake ? "fixed" : "", job.error || "The job was cancelled."),
    resumes && h("p", "muted", "Its finished work is kept."),
    job.cleared && h("p", "muted", `It cannot be resumed: its work was dropped, since ${job.cleared}`)),
  resumes && may.change(job.owner) && button("Resume", "primary", () => act("resume")));
}

/**
 * Cancel keeps its place once it has been shown, and Resume has another, so neither can take a click meant for the other.
 * @param {Job} job
 * @param {Spec | undefined} spec
 * @param {boolean} seenRunning
 * @param {(action: string) => Promise<void>} act
 * @returns {Child[]}
 */
export function outcome(job, spec, seenRunning, act) {
  const [own, published, printed] = [may.change(job.owner), job.state === "succeeded" || job.partial, job.printed];
  const actions = h("div", "ways", h("div", "row actions",
    printed && published && button("Download the result", "", () => download(pathOf(printed), "merged")),
    spec && !usesOwnFiles(spec) && may.run() && link(address("new", "", { from: job.id }), "Edit and run again", "button"),
    own && ended(job) && button("Remove", "", () => remove(job))),
  own && seenRunning && button("Cancel", { ariaDisabled: String(ended(job)) }, () => act("cancel")));
  return [
    h("div", "title",
      h("div", "",
        h("div", "row", h("h1", "", job.name || job.id), statePill(job)),
        h("div", "row muted facts", h("code", "", job.id), h("span", "", date(job.submitted)), h("span", "", `by ${job.owner}`),
          job.function && link(address("functions", job.function), `${job.function}, version ${job.version}`),
          ...(job.outputs ?? []).filter((place) => place !== "-").map((place) => (published ? outputLink(place) : h("span", "", place))))),
      actions),
    job.partial ? partial(job, spec) : stopped(job, act),
    job.waiting && notice("waiting", `Waiting ${job.waiting}`),
    job.earlier && notice("", h("div", "", ...job.earlier.map((stop) =>
      h("p", "", h("b", "", `Earlier it ${stop.as === "failed" ? "failed" : "was cancelled"}`), ` (${date(stop.ended)})`, stop.reason && `: ${stop.reason}`)))),
    ...(job.notes ?? []).map((text) => notice("waiting", text)),
  ];
}
