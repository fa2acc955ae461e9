// Runs jobs whose result is for the page alone.
import { ended, escapePath, get, jobPath, newKey, pathOf, send } from "../lib/api.js";
import { readDelimited, readStart } from "../lib/grid.js";
import { repeat } from "../lib/status.js";

/** @typedef {import("../lib/types.js").Job} Job */
/** @typedef {import("../lib/types.js").Fields} Fields */

/** Nobody waits for this, and what it misses expires. @param {Job} job */
async function forget(job) {
  if (!ended(job)) await send("POST", `${jobPath(job.id)}/cancel`).catch(() => {});
  await send("DELETE", jobPath(job.id)).catch(() => {});
}

/** Frees a result, and leaves its job listed. @param {Job} job */
export function release(job) {
  if (job.printed) send("DELETE", `/v1/files/${escapePath(pathOf(job.printed))}?recursive=true&skip_trash=true`).catch(() => {});
}

/**
 * Runs a function until it has printed its result. A query that is abandoned, or is itself at fault, leaves no job.
 * @param {string} name
 * @param {import("../lib/types.js").Step} step
 * @param {AbortSignal} signal
 * @param {(job: Job) => void} [show] is told of its progress
 * @returns {Promise<Job>}
 */
export async function run(name, step, signal, show) {
  /** @type {Job} */
  let job = await send("POST", "/v1/jobs", { ...step, function: name, output: "-" }, newKey());
  let pause = 10;
  await repeat(() => (pause = Math.min(500, pause * 1.5)), signal, async () => {
    job = await get(jobPath(job.id), signal);
    show?.(job);
    return ended(job);
  });
  if (signal.aborted || job.mistake) void forget(job);
  signal.throwIfAborted();
  if (job.state !== "succeeded") throw new Error(job.error || "The query was cancelled.");
  return job;
}

/** @param {Job} job @returns {string} */
export const resultPath = (job) => `/v1/merged/${escapePath(pathOf(job.printed ?? ""))}`;

// In CSV a cell that a spreadsheet would run is behind an apostrophe, which is no part of its value.
const guard = /^'(?='*(?:[=@\t\r].|[+-](?![\d.,]+(?:e[+-]?\d+)?\s*$).))/is;

/** The first rows of a result in CSV. @param {Job} job @param {AbortSignal} signal @returns {Promise<import("../lib/grid.js").Grid>} */
export async function rowsOf(job, signal) {
  const { data, whole } = await readStart(resultPath(job), 4 << 20, signal);
  const { columns, rows, more } = readDelimited(new TextDecoder().decode(data), ",", whole);
  return { columns: columns.map((name) => name.replace(guard, "")), rows: rows.map((row) => row.map((cell) => cell?.replace(guard, "") ?? null)), more };
}

/**
 * Runs a function, reads its result, and leaves nothing behind however that ends.
 * @template T
 * @param {string} name
 * @param {import("../lib/types.js").Step} step
 * @param {AbortSignal} signal
 * @param {(job: Job) => Promise<T>} read
 * @returns {Promise<T>}
 */
export async function consume(name, step, signal, read) {
  /** @type {Job | undefined} */
  let last;
  try {
    return await read(await run(name, step, signal, (job) => (last = job)));
  } finally {
    if (last) void forget(last);
  }
}

/** The rows of a query that leaves nothing behind. @param {Fields} options @param {AbortSignal} signal @returns {Promise<import("../lib/grid.js").Grid>} */
export function glance(options, signal) {
  return consume("sql", { options }, signal, (job) => rowsOf(job, signal));
}

/** @param {string} text @returns {string} */
export const literal = (text) => `'${text.replaceAll("'", "''")}'`;

/** @param {string} name @returns {string} */
export const identifier = (name) => `"${name.replaceAll('"', '""')}"`;
