import { download, escapePath, explain, get, pathOf } from "../lib/api.js";
import { button, labelled, rowButton } from "../lib/controls.js";
import { card, figures, fill, h, link, notice, pill, refresh, table } from "../lib/dom.js";
import { bytes, count, date, some } from "../lib/format.js";
import { Pager, searchBox } from "../lib/pager.js";
import { address, asked, fileAddress, go } from "../lib/place.js";
import { may } from "../lib/rights.js";
import { obtain, repeat } from "../lib/status.js";
import { literal } from "../sql/query.js";
import { inTrash, makeFolder, mayChange, remove, rename, restore } from "./change.js";
import { preview } from "./preview.js";
import { uploadForm } from "./tray.js";
import { uploads } from "./upload.js";

/** @typedef {import("../lib/types.js").FileInfo} FileInfo */
/** @typedef {import("../lib/types.js").List<FileInfo> & {hidden?: number}} Listing */
/** @typedef {import("../lib/dom.js").Child} Child */

// More rows than this would only slow the page down.
const blocksShown = 1000;

/** @param {FileInfo} entry @returns {HTMLElement} */
function title(entry) {
  const path = pathOf(entry.path);
  const names = path.split("/").filter(Boolean);
  const trail = names.flatMap((name, i) => [i > 0 && "/", link(fileAddress(names.slice(0, i + 1).join("/")), name)]);
  const [folder, trashed, usable] = [entry.type === "folder", inTrash(entry.path), !!path && may.run() && may.read(entry.path)];
  const show = (/** @type {string} */ location) => go(fileAddress(location));
  return h("div", "row", h("h1", "trail", link(fileAddress(""), "dfs:///"), ...trail), h("div", "row actions",
    usable && link(address("new", path), "Run a job on this", "button"),
    usable && link(address("sql", "", { query: `SELECT * FROM ${literal(entry.path)} LIMIT 100` }), "Query", "button"),
    button(folder ? "Download as ZIP" : "Download", "", () => download(path, folder ? "zip" : undefined)),
    folder && path && may.read(entry.path) && button("Download merged", { title: "The files that a job would read, as one" }, () => download(path, "merged")),
    mayChange(entry.path) && (trashed ? button("Restore", "", () => restore(entry.path, show)) : button("Rename", "", () => rename(entry.path, show))),
    mayChange(entry.path) && button(trashed ? "Delete" : "Remove", "", () => remove(entry.path, () => (trashed ? go(address("trash")) : show(names.slice(0, -1).join("/"))))),
    folder && link(address("trash"), "Trash", "button quiet")));
}

/** @param {FileInfo} file @returns {string} */
const replicas = (file) => (file.available === undefined ? `${file.replicas} wanted` : `${file.available} of ${file.replicas}`);

/** @param {FileInfo} file @returns {Child[]} */
function state(file) {
  const what = file.damage === "lost" ? "This file cannot be read: some of it has no good replica on a store that answers. Bring the store back, or upload the file again." : "This file has too few replicas, until it is repaired.";
  const changed = new Date(file.modified);
  return [
    file.damage && notice(file.damage, what),
    h("section", "card", figures(
      ["Size", bytes(file.size), some(file.size, "byte")],
      ["Replicas", replicas(file), file.damage],
      ["Blocks", count(file.blocks?.length ?? 0)],
      ["Changed", changed.toLocaleDateString(undefined, { dateStyle: "medium" }), changed.toLocaleTimeString()])),
  ];
}

/** @param {FileInfo} file @returns {HTMLElement} */
function blockList({ blocks = [] }) {
  const rows = blocks.slice(0, blocksShown).map((block) => [
    h("code", "", block.id),
    h("div", "row", ...(block.replicas ?? []).map((r) => pill(r.missing ? "lost" : "", [r.host || r.store, r.rack, r.missing && "missing"].filter(Boolean).join(" · ")))),
    block.packed && "shared with other files",
    count(block.offset),
    bytes(block.length),
  ]);
  return card("Blocks",
    table(["Block", "Replicas, by host and rack", "", ">Offset", ">Length"], rows, "This file needs no block."),
    blocks.length > blocksShown && h("p", "muted", `These are the first ${count(blocksShown)}; drover fs stat lists them all.`));
}

/** @param {HTMLElement} page @param {FileInfo} first @param {AbortSignal} signal */
async function showFile(page, first, signal) {
  const [top, content, bottom] = [h("div", "stack"), h("div", "stack", h("p", "empty", "Reading…")), h("div", "stack")];
  fill(page, title(first), top, card("Preview", content), bottom);
  let previewed = "";
  await repeat(Math.max(2000, 2 * (first.blocks?.length ?? 0)), signal, async () => {
    /** @type {FileInfo} */
    const file = previewed ? await get(`/v1/stat/${escapePath(pathOf(first.path))}`, signal) : first;
    refresh(top, ...state(file));
    refresh(bottom, blockList(file));
    const version = `${file.sum} ${file.damage === "lost"}`;
    if (version === previewed) return;
    previewed = version;
    preview(file, signal).catch((error) => notice("failed", explain(error))).then((shown) => version === previewed && fill(content, shown));
  });
}

/** @param {FileInfo} entry @param {string} folder that is listed or searched @param {() => unknown} changed @returns {Child[]} */
function row(entry, folder, changed) {
  const name = entry.path.slice(folder.length).replace(/^\//, "");
  const isFolder = entry.type === "folder";
  return [
    link(fileAddress(entry.path, { all: isFolder && asked().has("all") }), name + (isFolder ? "/" : "")),
    isFolder && count(entry.files ?? 0),
    entry.damage ? pill(entry.damage, isFolder ? `holds ${entry.damage} files` : `${entry.damage}: ${replicas(entry)}`) : !isFolder && replicas(entry),
    bytes(entry.size),
    Date.parse(entry.modified) > 0 && date(entry.modified),
    mayChange(entry.path) && h("div", "row actions", ...(inTrash(entry.path)
      ? [rowButton("Restore", name, () => restore(entry.path, () => go(address("trash"))))]
      : [rowButton("Rename", name, () => rename(entry.path, changed)), rowButton("Remove", name, () => remove(entry.path, changed))])),
  ];
}

/** @param {string} path @param {string} after @param {AbortSignal} signal @returns {Promise<Listing>} */
async function listing(path, after, signal) {
  const query = { after, limit: 200, all: asked().has("all"), name: asked().get("name") };
  if (!query.name) return get(`/v1/list/${escapePath(path)}`, signal, query);
  const found = await get(`/v1/search/${escapePath(path)}`, signal, query);
  return found.next && !found.items.length && asked().get("name") === query.name ? listing(path, found.next, signal) : found;
}

/** @param {HTMLElement} page @param {FileInfo} folder @param {AbortSignal} signal */
async function showFolder(page, folder, signal) {
  const path = pathOf(folder.path);
  const [name, all] = [searchBox("name", "Search by name, at any depth"), h("input", { type: "checkbox", name: "all" })];
  const writable = may.write(folder.path) && !inTrash(folder.path);
  /** @type {Pager<Listing>} */
  const list = new Pager("after", (after) => listing(path, after, signal), (body, { items, hidden }) => {
    const dots = hidden && `${some(hidden, "name")} that ${hidden === 1 ? "begins" : "begin"} with a dot ${hidden === 1 ? "is" : "are"} not shown.`;
    refresh(body,
      table(["Name", ">Files", ">Replicas", ">Size", ">Changed", ""], items.map((entry) => row(entry, folder.path, () => list.load())), name.value ? "No name matches." : dots || "This folder is empty."),
      items.length > 0 && !!dots && h("p", "muted", dots));
  }, name, labelled("Show dot files", all), writable && button("New folder", "", () => makeFolder(path, (made) => go(fileAddress(made)))));
  list.filterBy(name, all);
  fill(page, title(folder), writable && uploadForm(path, signal), h("section", "card", list.element));
  uploads.addEventListener("settle", () => list.load().catch(() => {}), { signal }); // the next look says what is wrong
  let loaded = false;
  await repeat(2000, signal, async () => {
    if (!loaded || !name.value) await list.load(); // a search is too much work to repeat
    loaded = true;
  });
}

/** @type {import("../lib/types.js").View} */
export async function files(page, path, signal) {
  /** @type {FileInfo} */
  const entry = await obtain(`/v1/stat/${escapePath(path.split("/").filter(Boolean).join("/"))}`, signal);
  await (entry.type === "file" ? showFile : showFolder)(page, entry, signal);
}
