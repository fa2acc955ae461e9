// Keeps pages fresh, and says above them when they are not or when the cluster is unwell.
import { get, Refusal } from "./api.js";
import { h, link, notice, refresh } from "./dom.js";
import { count } from "./format.js";
import { address, fileAddress } from "./place.js";
import { may } from "./rights.js";

/** What keeps each repeated step from succeeding, and since when. @type {Map<object, {message: string, since: Date}>} */
const troubles = new Map();

function showTrouble() {
  const banner = document.getElementById("trouble");
  const [first, last] = [[...troubles.values()].at(0), troubles.get(checkUp) ?? [...troubles.values()].at(-1)];
  document.body.classList.toggle("stale", !!first);
  if (!banner) return;
  banner.hidden = !first;
  refresh(banner, last?.message.replace(/^./, (letter) => letter.toUpperCase()).replace(/\.?$/, ". "), first && `This page is as of ${first.since.toLocaleTimeString()}.`);
}

/**
 * Runs a step now, and again after each pause, until it returns true or the signal is aborted.
 * It rides through the server's troubles, and throws on a request that is itself wrong.
 * @param {number | (() => number)} pause in milliseconds
 * @param {AbortSignal} signal
 * @param {() => Promise<boolean | void>} step
 * @returns {Promise<void>}
 */
export async function repeat(pause, signal, step) {
  const forget = () => troubles.delete(step) && showTrouble();
  signal.addEventListener("abort", forget);
  for (let since = new Date(); !signal.aborted; ) {
    try {
      const done = await step();
      since = new Date();
      forget();
      if (done) return;
    } catch (error) {
      if (signal.aborted) return;
      if (!(error instanceof Refusal && error.passing)) {
        forget();
        throw error;
      }
      troubles.set(step, { message: error.message, since });
      showTrouble();
    }
    // A tab in the background gets no frames, and so asks for nothing.
    await new Promise((resolve) => setTimeout(() => requestAnimationFrame(resolve), typeof pause === "number" ? pause : pause()));
  }
}

/**
 * Gets what a page begins with, through the server's troubles.
 * @param {string} path
 * @param {AbortSignal} signal
 * @returns {Promise<any>}
 */
export async function obtain(path, signal) {
  let answer;
  await repeat(1000, signal, async () => {
    answer = await get(path, signal);
    return true;
  });
  signal.throwIfAborted();
  return answer;
}

// A coordinator that is well answers this at once, so a few seconds tell that it is not.
const patience = 5;
const filesNamed = 5;

async function checkUp() {
  /** @type {import("./types.js").List<import("./types.js").Warning>} */
  const { items } = await get("/v1/warnings", undefined, {}, patience);
  const place = document.getElementById("warnings");
  const [files, others] = [items.find((w) => w.kind === "files"), items.filter((w) => w.kind !== "files")];
  if (!place) return;
  refresh(place,
    files && damage(files),
    others.length > 0 && notice("waiting", ...others.slice(0, 4).map((w) => h("p", "sentence", w.message)), others.length > 4 && more(others.length - 4)));
}

/** @param {number} n @returns {import("./dom.js").Child} */
const more = (n) => (may.seeCluster() ? link(address("cluster"), `and ${count(n)} more`) : `and ${count(n)} more`);

/** @param {import("./types.js").Warning} warning @returns {HTMLElement} */
function damage({ message, files = [] }) {
  const named = files.slice(0, filesNamed).map((f) => h("span", "", link(fileAddress(f.path), f.path), ` (${f.replicas} of ${f.wanted})`));
  const rest = files.length > filesNamed && (may.seeCluster() ? link(address("cluster"), "and more") : "and more");
  return notice(files[0]?.state === "lost" ? "failed" : "waiting", h("p", "", h("b", "", `${message}.`)), h("p", "row", ...named, rest));
}

/** Watches the coordinator and the cluster for as long as the page is open. */
export const keepWatch = () => repeat(1000, new AbortController().signal, checkUp);
