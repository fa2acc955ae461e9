// Shows the start of a file. Its content never becomes part of the page: text stays
// text, an image is an <img> of a data: address, which has no origin and runs nothing,
// and a PDF goes to the browser's own viewer, with a type that nothing else takes.
import { escapePath, get, pathOf } from "../lib/api.js";
import { tabs } from "../lib/controls.js";
import { h, verbatim } from "../lib/dom.js";
import { bytes } from "../lib/format.js";
import { gridOf, readDelimited, readStart, showGrid } from "../lib/grid.js";
import { may } from "../lib/rights.js";
import { consume, glance, literal, resultPath } from "../sql/query.js";

/** @typedef {import("../lib/types.js").FileInfo} FileInfo */

const [textLimit, mediaLimit] = [256 << 10, 32 << 20];

// A type goes by how the content begins, since a name may lie.
const signatures = Object.entries({
  "application/pdf": /^%PDF-/, "image/png": /^.PNG\r\n/s, "image/jpeg": /^ÿØÿ/, "image/gif": /^GIF8[79]a/,
  "image/webp": /^RIFF....WEBP/s, "image/avif": /^....ftypavif/s, "image/bmp": /^BM....\0{4}/s, "image/tiff": /^(II[*+]\0|MM\0[*+])/,
});

/** @param {string} text @returns {HTMLElement} */
const none = (text) => h("p", "empty", text);

/** @param {Uint8Array} data @returns {string | undefined} nothing for what is not text */
function decode(data) {
  const marked = { "255,254": "utf-16le", "254,255": "utf-16be" }[String(data.slice(0, 2))];
  if (!marked && data.includes(0)) return undefined;
  try {
    return new TextDecoder(marked ?? "utf-8", { fatal: true }).decode(data, { stream: true });
  } catch {
    return new TextDecoder("windows-1252").decode(data);
  }
}

/** @param {Blob} blob @param {string} name @returns {Promise<HTMLElement>} */
async function image(blob, name) {
  const reader = new FileReader();
  await new Promise((resolve) => Object.assign(reader, { onloadend: resolve }).readAsDataURL(blob));
  const element = h("img", { className: "picture", alt: name, src: String(reader.result) });
  return element.decode().then(() => element, () => none("This image is damaged, or of a kind that the browser cannot show."));
}

/** @param {Blob} blob @param {string} name @param {AbortSignal} signal @returns {HTMLElement} */
function pdf(blob, name, signal) {
  if (!navigator.pdfViewerEnabled) return none("This browser cannot show a PDF in a page.");
  const src = URL.createObjectURL(blob);
  signal.addEventListener("abort", () => URL.revokeObjectURL(src));
  return h("iframe", { className: "document", title: name, src });
}

/** The format that a file's name says or, for a job's part, the marker beside it. @param {FileInfo} file @param {AbortSignal} signal @returns {Promise<string>} */
async function formatOf(file, signal) {
  const named = /\.([^.]+)$/.exec(file.name.toLowerCase().replace(/\.(gz|zst|bz2|xz|lz4)$/, ""))?.[1];
  if (named || !file.name.startsWith("part-")) return named ?? "";
  const folder = escapePath(pathOf(file.path).slice(0, -file.name.length));
  const { items } = await get(`/v1/list/${folder}`, signal, { all: true, after: ".format-", limit: 1 }).catch(() => ({ items: [] }));
  return /^\.format-(.+)/.exec(items[0]?.name ?? "")?.[1] ?? "";
}

/** @param {string} text @param {string} format @param {boolean} whole @returns {import("../lib/grid.js").Grid | undefined} */
function asTable(text, format, whole) {
  if (["csv", "tsv", "delimited"].includes(format)) {
    const header = text.split(/[\r\n]/, 1)[0].replace(/"[^"]*"/g, "");
    const [separator] = format === "tsv" ? ["\t"] : [",", ";", "\t", "|"].sort((a, b) => header.split(b).length - header.split(a).length);
    return readDelimited(text, separator, whole);
  }
  if (!["jsonl", "ndjson"].includes(format)) return undefined;
  // A number stays as it is written, which may be more than a double holds.
  const exact = (/** @type {string} */ line) => line.replace(/"(?:[^"\\]|\\.)*"|-?\d[\d.eE+-]*/g, (token) => (token[0] === '"' || String(Number(token)) === token ? token : `"${token}"`));
  try {
    const objects = text.split("\n").slice(0, whole ? undefined : -1).filter((line) => line.trim()).map((line) => JSON.parse(exact(line)));
    return objects.length && objects.every((object) => object && typeof object === "object" && !Array.isArray(object)) ? gridOf(objects, !whole) : undefined;
  } catch {
    return undefined;
  }
}

/** @param {string} name @param {HTMLElement} rich @param {HTMLElement} text @returns {Promise<HTMLElement>} */
const withText = async (name, rich, text) => h("div", "stack", ...(await tabs({ [name]: () => rich, Text: () => text })));

/** Browsers show no TIFF, so a job makes a PDF of it. @param {FileInfo} file @param {AbortSignal} signal @returns {Promise<HTMLElement>} */
async function scan(file, signal) {
  if (!may.run()) return none("A job converts this kind of image, and this token may run none. Download it.");
  const { data, whole } = await consume("tiff2pdf", { input: [file.path] }, signal, (job) => readStart(resultPath(job), 2 * mediaLimit, signal));
  return whole ? pdf(new Blob([data], { type: "application/pdf" }), file.name, signal) : none("This image is too large to show. Download it.");
}

/** @param {FileInfo} file @param {AbortSignal} signal @returns {Promise<HTMLElement>} */
export async function preview(file, signal) {
  if (!file.size) return none("This file is empty.");
  const path = `/v1/files/${escapePath(pathOf(file.path))}`;
  const [start, format] = await Promise.all([readStart(path, textLimit, signal), formatOf(file, signal)]);
  const head = String.fromCharCode(...start.data.slice(0, 16));
  const all = async (/** @type {string} */ type) => new Blob([(start.whole ? start : await readStart(path, mediaLimit, signal)).data], { type });

  const [type] = signatures.find(([, signature]) => signature.test(head)) ?? [];
  if (type && file.size > mediaLimit) return none(`A file of over ${bytes(mediaLimit)} is not shown. Download it.`);
  if (type === "image/tiff") return scan(file, signal);
  if (type) return type === "application/pdf" ? pdf(await all(type), file.name, signal) : image(await all(type), file.name);

  const gzipped = start.data[0] === 0x1f && start.data[1] === 0x8b;
  const { data, whole } = gzipped ? await readStart(path, textLimit, signal, true) : start;
  const text = !data.length || /\.(zst|bz2|xz|lz4)$/i.test(file.name) ? undefined : decode(data);
  if (text === undefined) {
    if (!["parquet", "xlsx", "avro", "csv", "tsv", "jsonl", "ndjson", "json"].includes(format)) return none("This kind of file has no preview. Download it.");
    if (!may.run()) return none("A query reads this kind of table, and this token may run none. Download it.");
    const grid = await glance({ query: `FROM ${literal(file.path)} LIMIT 101` }, signal);
    return showGrid({ ...grid, rows: grid.rows.slice(0, 100), more: grid.more || grid.rows.length > 100 }, "NULL");
  }
  const plain = h("div", "stack", verbatim(text, "long"), !whole && h("p", "muted", `The first ${bytes(data.length)}`));
  if (format === "svg" && !gzipped && file.size <= mediaLimit) return withText("Image", await image(await all("image/svg+xml"), file.name), plain);
  const grid = asTable(text, format, whole);
  return grid?.columns.length ? withText("Table", showGrid(grid, ""), plain) : plain;
}
