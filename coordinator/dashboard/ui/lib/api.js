// Calls the API. Whatever goes wrong is thrown as a Refusal, in words for a person.

export class Refusal extends Error {
  /**
   * @param {number} status 0 if there was no answer
   * @param {string} message
   * @param {string} [field] of the request, at fault
   */
  constructor(status, message, field) {
    super(message);
    this.status = status;
    this.field = field;
  }

  /** Whether the same request may succeed later. */
  get passing() {
    return this.status === 0 || this.status >= 500;
  }
}

/** @param {unknown} error @returns {string} */
export const explain = (error) => (error instanceof Error ? error.message : String(error));

/** @param {unknown} error @param {number} status @returns {boolean} */
export const refusedWith = (error, status) => error instanceof Refusal && error.status === status;

export const unreachable = "The coordinator cannot be reached: it is down, or the network is.";

const token = localStorage.getItem("token");
export const authorization = `Bearer ${String.fromCharCode(...new TextEncoder().encode(token ?? ""))}`; // a header is bytes

/** Whether the token that this page began with is still the browser's. @returns {boolean} */
export const signedIn = () => token !== null && localStorage.getItem("token") === token;

/** Clears the page, which was that token's. @param {string} [place] to come back to */
export function leave(place = "") {
  document.body.replaceChildren();
  location.replace(`/signin${place}`);
}

/** Forgets the token, and all that was kept for it. @param {string} [place] to come back to */
export function signOut(place) {
  if (signedIn()) localStorage.clear();
  leave(place);
}

let skew = 0;

/** The server's time, against which running things are measured. @returns {number} */
export const now = () => Date.now() + skew;

/** @typedef {Record<string, string | number | boolean | null | undefined>} Query what is empty or false is left out */

/** @param {Query} query @returns {string} with its question mark, or "" */
export function search(query) {
  const text = String(new URLSearchParams(Object.entries(query).flatMap(([name, value]) => (value ? [[name, String(value)]] : []))));
  return text && `?${text}`;
}

/**
 * Sends a request with the token, and reads an answer that says it succeeded.
 * @template T
 * @param {string} path
 * @param {RequestInit & {patience?: number}} init the patience is in seconds
 * @param {(answer: Response) => Promise<T>} read
 * @returns {Promise<T>}
 */
export async function request(path, { patience = 60, signal, ...init }, read) {
  const late = AbortSignal.timeout(patience * 1000);
  try {
    const headers = { ...init.headers, Authorization: authorization };
    const answer = await fetch(path, { ...init, headers, signal: signal ? AbortSignal.any([signal, late]) : late });
    const ahead = Date.parse(answer.headers.get("Date") ?? "") - Date.now();
    skew = Math.abs(ahead) > 2000 ? ahead : 0; // the header has only whole seconds
    if (answer.ok) return await read(answer);
    if (answer.status === 401) await new Promise(() => signOut(location.hash)); // the page ends here
    throw refusal(answer.status, await answer.json().catch(() => null));
  } catch (error) {
    if (error instanceof Refusal || signal?.aborted) throw error;
    throw new Refusal(0, late.aborted ? `The coordinator has not answered for ${patience} s: it is stopped or overloaded, or the network is down.` : unreachable);
  }
}

/** @param {number} status @param {import("./types.js").Problem | null} problem @returns {Refusal} */
export function refusal(status, problem) {
  const [first] = problem?.errors ?? [];
  const detail = problem?.detail ?? `The server answered with status ${status}.`;
  return new Refusal(status, status === 422 && first ? `${first.location}: ${first.message}` : detail, first?.location);
}

/** @param {Response} answer @returns {Promise<any>} */
const json = async (answer) => (answer.status === 204 ? undefined : answer.json());

/**
 * @param {string} path
 * @param {AbortSignal} [signal]
 * @param {Query} [query]
 * @param {number} [patience]
 * @returns {Promise<any>}
 */
export const get = (path, signal, query = {}, patience = 30) => request(path + search(query), { signal, patience }, json);

/**
 * @param {"POST" | "PUT" | "DELETE"} method
 * @param {string} path
 * @param {object | string} [body] text is sent as it is
 * @param {string} [key] a second try with the same one makes no second job or version
 * @returns {Promise<any>}
 */
export function send(method, path, body, key) {
  const headers = { "Content-Type": "application/json", ...(key && { "Idempotency-Key": key }) };
  return request(path, { method, headers, body: typeof body === "object" ? JSON.stringify(body) : body, patience: 300 }, json);
}

/** @returns {string} */
export const newKey = () => crypto.getRandomValues(new Uint32Array(4)).join("-");

/** Escapes a path for an address, and keeps its slashes. @param {string} path @returns {string} */
export const escapePath = (path) => path.split("/").map(encodeURIComponent).join("/");

/** A location of dfs:// as a path, with no slash before it. @param {string} location @returns {string} */
export const pathOf = (location) => location.replace(/^dfs:\/\//, "").replace(/^\/+/, "");

/** @param {string} id @returns {string} */
export const jobPath = (id) => `/v1/jobs/${encodeURIComponent(id)}`;

/** @param {{state: string}} job @returns {boolean} */
export const ended = (job) => job.state !== "queued" && job.state !== "running";

/**
 * Has the browser save a file, or a folder as one.
 * @param {string} path
 * @param {"zip" | "merged"} [as]
 */
export async function download(path, as) {
  /** @type {{url: string}} */
  const { url } = await get("/v1/link", undefined, { path: `/${path}`, as });
  await request(url, {}, async (answer) => answer.body?.cancel()); // the browser would not say why it is refused
  Object.assign(document.createElement("a"), { href: url, download: "" }).click();
}
