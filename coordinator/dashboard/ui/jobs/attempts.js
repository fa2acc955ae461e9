// Loads a job's attempts, and works out which of them stand out.
import { get, jobPath, now } from "../lib/api.js";
import { idle } from "../lib/format.js";

/**
 * A Span is an attempt with its colour, and its times in milliseconds on a clock that stands while the job is stopped.
 * @typedef {import("../lib/types.js").Attempt & {from: number, to: number, kind: string}} Span
 */
/** @typedef {{median: number, longest: number}} Times of a stage's attempts */

export class Attempts {
  /** @type {Span[]} */
  spans = [];
  /** @type {Map<number, Times>} */
  stages = new Map();

  // The pages before this cursor hold no running attempt, so they cannot change.
  #cursor = "";
  #settled = 0;

  /** @param {import("../lib/types.js").Job} job @param {AbortSignal} signal @returns {Promise<void>} */
  async load(job, signal) {
    const clock = (/** @type {number} */ at) => at - idle(job, at);
    const spans = this.spans.slice(0, this.#settled);
    let settled = true;
    for (let after = this.#cursor; ; ) {
      /** @type {import("../lib/types.js").List<Span>} */
      const page = await get(`${jobPath(job.id)}/attempts`, signal, { after, limit: "5000" });
      for (const span of page.items) {
        span.from = clock(Date.parse(span.started));
        span.to = Math.max(span.from, clock(span.ended ? Date.parse(span.ended) : now()));
        settled &&= span.outcome !== "running";
        spans.push(span);
      }
      this.spans = spans;
      if (!page.next) break;
      after = page.next;
      if (settled) [this.#cursor, this.#settled] = [after, spans.length];
    }
    this.stages = stageTimes(spans);
    for (const span of spans) span.kind = kind(span, this.stages.get(span.stage));
  }
}

/** @param {Span[]} spans @returns {Map<number, Times>} */
function stageTimes(spans) {
  /** @type {Map<number, number[]>} */
  const times = new Map();
  for (const span of spans) {
    if (span.outcome !== "succeeded") continue;
    if (!times.has(span.stage)) times.set(span.stage, []);
    times.get(span.stage)?.push(span.to - span.from);
  }
  return new Map([...times].map(([stage, list]) => {
    const sorted = Float64Array.from(list).sort();
    return [stage, { median: sorted[(sorted.length - 1) >> 1], longest: sorted[sorted.length - 1] }];
  }));
}

/** Whether a time is well past a stage's usual. @param {number} ms @param {Times} [times] @returns {boolean} */
export const slow = (ms, times) => !!times && ms > 2 * times.median + 500;

/** @param {number} stage @returns {string} */
export const stageColour = (stage) => `stage-${stage % 4}`;

/** @param {Span} span @param {Times} [times] @returns {string} a name from the palette */
function kind(span, times) {
  if (!["running", "succeeded", "returned"].includes(span.outcome)) return "bad";
  if (span.backup) return "backup";
  if (slow(span.to - span.from, times)) return "slow";
  return span.outcome === "returned" ? "dropped" : stageColour(span.stage);
}
