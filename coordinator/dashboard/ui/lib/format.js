import { now } from "./api.js";

const whole = new Intl.NumberFormat();
const dates = new Intl.DateTimeFormat(undefined, { dateStyle: "medium", timeStyle: "medium" });

/** @param {number} n @returns {string} */
export const count = (n) => whole.format(n);

/** @param {number} n @param {string} noun @returns {string} */
export const some = (n, noun) => `${count(n)} ${noun}${n === 1 ? "" : "s"}`;

/** @param {number} share from 0 to 1 @returns {string} */
export const percent = (share) => `${Math.floor(share * 100)}%`;

/** @param {string} time @returns {string} */
export const date = (time) => dates.format(new Date(time));

/** @param {number} n @returns {string} */
export function bytes(n) {
  const power = Math.min(5, Math.floor(Math.log2(Math.max(n, 1)) / 10));
  return power ? `${+(n / 1024 ** power).toFixed(1)} ${"KMGTP"[power - 1]}iB` : `${n} B`;
}

/** @param {number} ms @returns {string} */
export function duration(ms) {
  if (ms < 1000) return `${Math.max(0, Math.round(ms))} ms`;
  if (ms < 60e3) return `${+(ms / 1000).toFixed(ms < 10e3 ? 2 : 1)} s`;
  const [n, unit, small] = ms < 3600e3 ? [Math.floor(ms / 1000), "min", "s"] : [Math.floor(ms / 60e3), "h", "min"];
  return `${Math.floor(n / 60)} ${unit}${n % 60 ? ` ${n % 60} ${small}` : ""}`;
}

/** How long a job had spent stopped by a time. @param {import("./types.js").Job} job @param {number} at @returns {number} */
export function idle(job, at) {
  return (job.earlier ?? []).reduce((sum, stop) => sum + Math.max(0, Math.min(at, Date.parse(stop.resumed)) - Date.parse(stop.ended)), 0);
}

/** @param {import("./types.js").Job} job @returns {string} */
export function elapsed(job) {
  const end = job.ended ? Date.parse(job.ended) : now();
  return duration(end - Date.parse(job.submitted) - idle(job, end));
}

/** @param {import("./types.js").Stage} stage @returns {string} */
export function stageName(stage) {
  return [stage.step, stage.name, stage.round && `round ${stage.round + 1}`].filter(Boolean).join(" · ");
}
