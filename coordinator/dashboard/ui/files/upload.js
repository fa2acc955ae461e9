// The uploads of this tab, which go on whatever page it shows. What is missing of
// each is kept in the browser's storage, so that a reload cannot hide it.
import { authorization, escapePath, newKey, refusal, search, signedIn, signOut, unreachable } from "../lib/api.js";

/**
 * @typedef {object} Item
 * @property {Batch} batch
 * @property {File} file
 * @property {string} name under the batch's folder
 * @property {"waiting" | "sending" | "done" | "failed" | "cancelled"} state
 * @property {number} sent in bytes
 * @property {string} [error]
 * @property {XMLHttpRequest} [request]
 */
/** @typedef {{key: string, folder: string, overwrite: boolean, items: Item[]}} Batch the files that were chosen together */
/** @typedef {{folder: string, total: number, done: number, missing: {name: string, error?: string}[], left?: boolean}} Trace of a batch that is not whole */

// A browser opens six connections to a server, and the pages need some.
const atOnce = 4;
const [keyPrefix, namesKept] = ["upload:", 100];

/** Fires "change" as anything does, and "settle", with the batch for its detail, when one has nothing left to send. */
export const uploads = new EventTarget();

/** @type {Set<Batch>} */
export const batches = new Set();
/** @type {Item[]} */
let queue = [];
let [sending, timer] = [0, 0];

/** @param {Item} item @returns {boolean} */
export const pending = (item) => item.state === "waiting" || item.state === "sending";

/** @returns {boolean} */
export const uploading = () => sending > 0;

/** @param {Batch} batch @param {boolean} [left] its page is going */
function keep({ key, folder, items }, left) {
  const missing = items.filter((item) => item.state !== "done");
  const named = [...missing.filter((item) => item.error), ...missing.filter((item) => !item.error)].slice(0, namesKept).map(({ name, error }) => ({ name, error }));
  if (!missing.length) localStorage.removeItem(key);
  else if (signedIn()) localStorage.setItem(key, JSON.stringify({ folder, total: items.length, done: items.length - missing.length, missing: named, left }));
}

/** The traces of other tabs' batches, and of this one's before a reload. @returns {[string, Trace][]} */
export function traces() {
  const own = [...batches].map((batch) => batch.key);
  return Object.entries(localStorage).filter(([key]) => key.startsWith(keyPrefix) && !own.includes(key)).sort().map(([key, text]) => [key, JSON.parse(text)]);
}

function changed() {
  timer ||= setTimeout(() => {
    timer = 0;
    batches.forEach((batch) => keep(batch));
    uploads.dispatchEvent(new Event("change"));
  }, 100);
}

/** @param {Batch} batch */
function settle(batch) {
  const done = new Set(batch.items.filter((item) => item.state === "done").map((item) => item.name));
  for (const [key, trace] of traces()) { // which this batch may have made good
    if (trace.folder === batch.folder && done.size >= trace.total - trace.done && trace.missing.every(({ name }) => done.has(name))) localStorage.removeItem(key);
  }
  uploads.dispatchEvent(new CustomEvent("settle", { detail: batch }));
}

/** fetch is no use here: it reports no progress. @param {Item} item */
function put(item) {
  const { batch, file } = item;
  const request = (item.request = new XMLHttpRequest());
  request.open("PUT", `/v1/files/${escapePath([batch.folder, item.name].filter(Boolean).join("/"))}${search({ overwrite: batch.overwrite })}`);
  request.setRequestHeader("Authorization", authorization);
  request.responseType = "json";
  request.upload.onprogress = (event) => {
    item.sent = event.loaded;
    changed();
  };
  request.onloadend = () => {
    if (request.status === 401) return signOut(location.hash);
    if (item.state === "sending") item.state = request.status === 201 ? "done" : "failed";
    if (item.state === "failed") item.error = request.status ? refusal(request.status, request.response).message : `The upload broke off. ${unreachable} Or the file has changed.`;
    item.request = undefined;
    sending--;
    if (!batch.items.findLast(pending)) settle(batch);
    proceed();
  };
  item.state = "sending";
  sending++;
  request.send(file);
}

function proceed() {
  for (let item; sending < atOnce && (item = queue.pop()); ) if (item.state === "waiting") put(item);
  changed();
}

/** Sends some items, again if need be. @param {Item[]} items */
export function enqueue(items) {
  const waiting = items.filter((item) => item.state !== "done" && item.state !== "sending");
  for (const item of waiting) Object.assign(item, { state: "waiting", sent: 0, error: undefined });
  queue = [...waiting.toReversed(), ...queue];
  proceed();
}

/** @param {string} folder @param {File[]} files @param {boolean} overwrite @returns {Batch} */
export function upload(folder, files, overwrite) {
  /** @type {Batch} */
  const batch = { key: `${keyPrefix}${Date.now()}-${newKey()}`, folder, overwrite, items: [] };
  batch.items = files.map((file) => ({ batch, file, name: file.webkitRelativePath || file.name, state: "waiting", sent: 0 }));
  for (const old of batches) if (old.items.every((item) => item.state === "done")) batches.delete(old);
  batches.add(batch);
  keep(batch);
  enqueue(batch.items);
  return batch;
}

/** @param {Item[]} items */
export function cancel(items) {
  const stopped = items.filter(pending);
  for (const item of stopped) item.state = "cancelled"; // first, since an abort starts the next
  for (const item of stopped) item.request?.abort();
  changed();
}

/** @param {string} key of a batch or a trace */
export function dismiss(key) {
  for (const batch of batches) if (batch.key === key) batches.delete(batch);
  localStorage.removeItem(key);
  changed();
}

addEventListener("beforeunload", (event) => uploading() && signedIn() && event.preventDefault());
addEventListener("pagehide", () => batches.forEach((batch) => keep(batch, true)));
addEventListener("storage", () => uploads.dispatchEvent(new Event("change")));
