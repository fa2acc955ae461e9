// The form that starts uploads, and the tray that shows them under every page.
import { button, complain, labelled, rowButton } from "../lib/controls.js";
import { bar, h, link, refresh } from "../lib/dom.js";
import { bytes, count, some } from "../lib/format.js";
import { fileAddress, go } from "../lib/place.js";
import { typedPath } from "./change.js";
import { batches, cancel, dismiss, enqueue, pending, traces, upload, uploads } from "./upload.js";

/** @typedef {import("./upload.js").Batch} Batch */
/** @typedef {import("./upload.js").Item} Item */

const itemsShown = 100;

/** @param {string} folder @returns {HTMLElement} */
const target = (folder) => link(fileAddress(folder), `dfs:///${folder}`);

/** Tells batches apart, for the labels of their buttons. @param {string} key @returns {string} */
const when = (key) => `upload of ${new Date(Number(/\d+/.exec(key))).toISOString()}`;

/** @param {Item} item @returns {HTMLElement} */
function itemRow(item) {
  const id = `${item.name}, ${when(item.batch.key)}`;
  return h("li", "", h("span", "name", item.name),
    item.state === "sending" ? bar(item.sent / (item.file.size || 1), "running") : h("span", "bad", item.error ?? item.state),
    item.state === "sending" ? rowButton("Cancel", id, () => cancel([item])) : rowButton("Retry", id, () => enqueue([item])));
}

/** @param {Batch} batch @returns {HTMLElement} */
function batchPanel(batch) {
  const { items, key } = batch;
  const having = (/** @type {string} */ state) => items.filter((item) => item.state === state);
  const [done, failed, cancelled, active] = [having("done"), having("failed"), having("cancelled"), items.some(pending)];
  const size = items.reduce((sum, item) => sum + item.file.size, 0);
  const sent = items.reduce((sum, item) => sum + (item.state === "done" ? item.file.size : item.state === "sending" ? item.sent : 0), 0);
  const lacking = [failed.length > 0 && `${count(failed.length)} failed`, cancelled.length > 0 && `${count(cancelled.length)} cancelled`].filter(Boolean).join(", ");
  const again = (/** @type {boolean} */ overwrite) => {
    batch.overwrite ||= overwrite;
    enqueue(items.filter((item) => !pending(item)));
  };
  const control = (/** @type {string} */ text, /** @type {() => void} */ action) => button(text, { ariaLabel: `${text}, ${when(key)}` }, action);
  return h("section", `notice stack ${active ? "running" : lacking ? "failed" : "succeeded"}`,
    h("div", "row",
      h("p", "", `${active ? "Uploading" : "Uploaded"} ${count(done.length)} of ${some(items.length, "file")}, ${bytes(sent)}${active ? ` of ${bytes(size)}` : ""}, to `, target(batch.folder), lacking && `; ${lacking}`),
      h("div", "row actions",
        !batch.overwrite && failed.some((item) => item.error?.includes("a different file exists")) && control("Replace them", () => again(true)),
        lacking && control("Retry", () => again(false)),
        active ? control("Cancel all", () => cancel(items)) : control("Dismiss", () => dismiss(key)))),
    active && bar(sent / (size || 1), "running"),
    h("ul", "", ...[...having("sending"), ...failed, ...cancelled].slice(0, itemsShown).map(itemRow)));
}

/** @param {[string, import("./upload.js").Trace]} entry @returns {HTMLElement} */
function tracePanel([key, { folder, total, done, missing, left }]) {
  const next = left ? "Choose the same files again to finish it." : "Another tab has it, unless that tab has crashed.";
  return h("section", `notice stack ${left ? "failed" : "waiting"}`,
    h("div", "row",
      h("p", "", "The upload to ", target(folder), ` is incomplete: ${count(done)} of ${some(total, "file")} arrived. ${next}`),
      h("div", "row actions", button("Dismiss", { ariaLabel: `Dismiss, ${when(key)}` }, () => dismiss(key)))),
    h("ul", "", ...missing.map(({ name, error }) => h("li", "", h("span", "name", name), h("span", "bad", error ?? "not known to have arrived")))));
}

/** @param {HTMLElement} tray */
export function showUploads(tray) {
  const show = () => refresh(tray, ...traces().map(tracePanel), ...[...batches].map(batchPanel));
  uploads.addEventListener("change", show);
  show();
}

/**
 * A form that uploads files or a whole folder, and then shows where they went.
 * @param {string} folder where to, at first
 * @param {AbortSignal} signal
 * @returns {HTMLElement}
 */
export function uploadForm(folder, signal) {
  const into = h("input", { name: "folder", value: `/${folder}`, spellcheck: false });
  const overwrite = h("input", { type: "checkbox", name: "overwrite" });

  /** @param {File[]} files */
  function start(files) {
    const batch = upload(typedPath(into.value), files, overwrite.checked);
    uploads.addEventListener("settle", (event) => {
      const arrived = /** @type {CustomEvent<Batch>} */ (event).detail === batch && batch.items.some((item) => item.state === "done");
      if (arrived && batch.folder !== folder) go(fileAddress(batch.folder));
    }, { signal });
  }

  /** @param {string} text @param {boolean} webkitdirectory @returns {HTMLElement[]} */
  function picker(text, webkitdirectory) {
    const input = h("input", { type: "file", multiple: true, webkitdirectory, hidden: true });
    input.onchange = () => {
      try {
        if (input.files?.length) start([...input.files]);
      } catch (error) {
        complain(error);
      }
      input.value = "";
    };
    return [button(text, "", () => input.click()), input];
  }

  return h("section", "card row", h("label", "check grow", "Upload to", into), labelled("Replace", overwrite), ...picker("Choose files", false), ...picker("Choose a folder", true));
}
