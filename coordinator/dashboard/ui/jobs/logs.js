// A job's logs: of the attempts that failed, then of those that run, then the rest.
import { get, jobPath } from "../lib/api.js";
import { card, h, pill, refresh, verbatim } from "../lib/dom.js";
import { Pager } from "../lib/pager.js";

/** @typedef {import("../lib/types.js").Log} Log */

/** @param {Log} log @param {string} stage @returns {HTMLElement} */
function entry(log, stage) {
  const text = verbatim(log.text);
  text.dataset.attempt = [log.stage, log.task, log.worker, log.started].join();
  return h("div", "stack log",
    h("div", "row", pill(log.outcome), h("span", "", `${stage}, task ${log.task}`), h("span", "muted", `${log.worker} on ${log.host}`)),
    log.error && h("p", "bad", log.error),
    log.text && text);
}

/** Shows each log at its end, unless its reader has scrolled away from there. @param {HTMLElement} body @param {HTMLElement[]} entries */
function follow(body, entries) {
  const texts = () => [...body.querySelectorAll("pre")];
  const held = new Map(texts().filter((text) => text.scrollTop + text.clientHeight < text.scrollHeight - 4).map((text) => [text.dataset.attempt, text.scrollTop]));
  refresh(body, ...entries);
  for (const text of texts()) text.scrollTop = held.get(text.dataset.attempt) ?? text.scrollHeight;
}

/**
 * @param {string} id
 * @param {(stage: number) => string} stageName
 * @param {AbortSignal} signal
 * @returns {{element: HTMLElement, load: () => Promise<void>}}
 */
export function logs(id, stageName, signal) {
  const none = h("p", "empty", "No attempt has logged anything or failed.");
  const groups = Object.entries({ failed: "Failed", running: "Running, live", other: "Finished" }).map(([only, title]) => {
    /** @type {Pager<import("../lib/types.js").List<Log>>} */
    const pager = new Pager(only, (after) => get(`${jobPath(id)}/logs`, signal, { only, after, limit: 10 }), (body, { items }) => {
      pager.element.hidden = !items.length && !pager.cursors.length;
      follow(body, items.map((/** @type {Log} */ log) => entry(log, stageName(log.stage))));
    }, h("h3", "", title));
    pager.element.hidden = true;
    return pager;
  });
  async function load() {
    await Promise.all(groups.map((group) => group.load()));
    none.hidden = groups.some((group) => !group.element.hidden);
  }
  return { element: card("Logs", ...groups.map((group) => group.element), none), load };
}
