// @ts-check
/** @typedef {import("./types.js").Job} Job */

export class Refusal extends Error {
  /** @param {number} status @param {string} message */
  constructor(status, message) {
    super(message);
    this.status = status;
  }
}

let skew = 0;

/** The server's time, against which running things are measured. @returns {number} */
export const now = () => Date.now() + skew;

/** @returns {string} */
export const authorization = () => `Bearer ${localStorage.getItem("token") ?? ""}`;

export function signOut() {
  localStorage.removeItem("token");
  location.replace("/signin");
}

/**
 * Sends a request with the token, and throws a Refusal unless it succeeds.
 * @param {string} path
 * @param {RequestInit} [init]
 * @returns {Promise<Response>}
 */
export async function request(path, init = {}) {
  const headers = { ...init.headers, Authorization: authorization() };
  const answer = await fetch(path, { ...init, headers });
  const ahead = Date.parse(answer.headers.get("Date") ?? "") - Date.now();
  skew = Math.abs(ahead) > 2000 ? ahead : 0; // the header has only whole seconds
  if (answer.ok) return answer;
  if (answer.status === 401) signOut();
  const problem = await answer.json().catch(() => ({}));
  throw new Refusal(answer.status, problem.detail ?? `The server answered ${answer.status}.`);
}

/**
 * @param {string} path
 * @param {AbortSignal} [signal]
 * @param {Record<string, string>} [query]
 * @returns {Promise<any>}
 */
export async function get(path, signal, query = {}) {
  return (await request(`${path}?${new URLSearchParams(query)}`, { signal })).json();
}

/** Shows what is wrong above the page, or nothing. @param {unknown} [error] */
export function trouble(error) {
  const banner = /** @type {HTMLElement} */ (document.getElementById("trouble"));
  banner.hidden = !error;
  banner.textContent = error instanceof TypeError ? `Cannot reach the server (${error.message}).` : error instanceof Error ? error.message : "";
}

/**
 * Runs a step now, and again after each pause, until it returns true or the
 * signal is aborted. It rides through the server's troubles, and throws on a
 * request that is itself wrong.
 * @param {number} pause in milliseconds
 * @param {AbortSignal} signal
 * @param {() => Promise<boolean | void>} step
 * @returns {Promise<void>}
 */
export async function repeat(pause, signal, step) {
  while (!signal.aborted) {
    try {
      const done = await step();
      trouble();
      if (done) return;
    } catch (error) {
      if (signal.aborted) return;
      if (error instanceof Refusal && error.status < 500) throw error;
      trouble(error);
    }
    // A tab in the background gets no frames, and so asks for nothing.
    await new Promise((resolve) => setTimeout(() => requestAnimationFrame(resolve), pause));
  }
}

/** @param {Job} job @returns {boolean} */
export function ended(job) {
  return job.state !== "queued" && job.state !== "running";
}

/** @param {string} id @returns {string} */
export function jobPath(id) {
  return `/v1/jobs/${encodeURIComponent(id)}`;
}

/**
 * Shows a job's status as it changes, until the job has ended. EventSource is
 * no use here: it cannot send the token.
 * @param {string} id
 * @param {AbortSignal} signal
 * @param {(job: Job) => void} show
 * @returns {Promise<void>}
 */
export function watch(id, signal, show) {
  return repeat(1000, signal, async () => {
    const body = /** @type {ReadableStream} */ ((await request(`${jobPath(id)}/events`, { signal })).body);
    trouble();
    const reader = body.pipeThrough(new TextDecoderStream()).getReader();
    for (let rest = ""; ; ) {
      const { value, done } = await reader.read();
      if (done) return false;
      const events = (rest + value).split("\n\n");
      rest = events.pop() ?? "";
      const last = events.findLast((event) => event.startsWith("event: status\n"));
      if (!last) continue;
      const job = JSON.parse(last.slice(last.indexOf("{")));
      show(job);
      if (ended(job)) return true;
    }
  });
}

/** @type {Promise<any> | undefined} */
let known;

/** Says whose the token is, and what it may do. */
export function session() {
  known ??= get("/v1/session").catch((error) => {
    known = undefined;
    throw error;
  });
  return known;
}
