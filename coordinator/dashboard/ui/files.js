// @ts-check
import { get } from "./api.js";
import { button, card, figures, fill, h, pages, table } from "./dom.js";
import { bytes, count, date, escapePath } from "./format.js";
import { uploadForm } from "./upload.js";

/** @typedef {import("./types.js").FileInfo} FileInfo */
/** @typedef {import("./dom.js").Child} Child */

// More rows than this would only slow the page down.
const blocksShown = 1000;

/** @param {string} path @returns {string} */
const address = (path) => `#/files/${escapePath(path.replace("dfs:///", ""))}`;

/** @param {string[]} names @returns {HTMLElement} */
function trail(names) {
  const links = names.flatMap((name, i) => [i > 0 && "/", h("a", { href: address(names.slice(0, i + 1).join("/")) }, name)]);
  return h("h1", "trail", h("a", { href: address("") }, "dfs:///"), ...links);
}

/** @param {FileInfo} entry @returns {Child[]} */
function row(entry) {
  const folder = entry.type === "folder";
  return [
    h("a", { href: address(entry.path) }, entry.name + (folder ? "/" : "")),
    folder && count(entry.files ?? 0),
    !folder && count(entry.replicas ?? 0),
    bytes(entry.size),
    entry.modified && date(entry.modified),
  ];
}

/** @param {FileInfo} file @returns {Child[]} */
function describe(file) {
  const blocks = file.blocks ?? [];
  const rows = blocks.slice(0, blocksShown).map((block) => [
    h("code", "", block.id),
    h("div", "row", ...block.replicas.map((r) => h("span", { className: "pill", title: r.store }, [r.host || r.store, r.rack].filter(Boolean).join(" · ")))),
    block.packed && "shared with other files",
    count(block.offset),
    bytes(block.length),
  ]);
  return [
    h("section", "card", figures(["Size", bytes(file.size), `${count(file.size)} bytes`], ["Blocks", count(blocks.length)], ["Replicas", count(file.replicas ?? 0)])),
    card("Blocks",
      table(["Block", "Replicas, by host and rack", "", ">Offset", ">Length"], rows, "This file needs no block."),
      blocks.length > blocksShown && h("p", "muted", `These are the first ${count(blocksShown)}; drover fs stat lists them all.`)),
  ];
}

/** @type {import("./types.js").View} */
export async function files(page, argument, signal) {
  const names = argument.split("/").filter(Boolean);
  const path = names.join("/");
  /** @type {FileInfo} */
  const entry = await get(`/v1/stat/${escapePath(path)}`, signal);
  const download = button("Download", "", async () => h("a", { href: (await get("/v1/link", signal, { path })).url, download: entry.name }).click());
  const run = path && h("a", { className: "button writes", href: `#/new/${escapePath(path)}` }, "Run a job on this");
  const heading = h("div", "row", trail(names), h("div", "row end", run, entry.type === "file" && download));
  if (entry.type === "file") return fill(page, heading, ...describe(entry));

  const list = pages(`/v1/list/${escapePath(path)}`, 200, signal, (items) => [
    table(["Name", ">Files", ">Replicas", ">Size", ">Changed"], items.map(row), "This folder is empty."),
  ]);
  const upload = uploadForm(path, (folder) => {
    if (signal.aborted) return;
    if (folder === path) list.load();
    else location.hash = address(folder);
  });
  fill(page, heading, upload, h("section", "card", list.element));
  await list.load();
}
