// Rows of data: read from the start of a text, and shown as they are.
import { request } from "./api.js";
import { h } from "./dom.js";

/** @typedef {{columns: string[], rows: (string | null)[][], more: boolean}} Grid a null is a missing value */

// More than this would only slow the page down.
const [rowsShown, columnsShown, cellsShown, cellLength] = [1000, 200, 30_000, 500];

/**
 * Reads the start of a download.
 * @param {string} path
 * @param {number} limit in bytes
 * @param {AbortSignal} signal
 * @param {boolean} [gzipped]
 * @returns {Promise<{data: Uint8Array<ArrayBuffer>, whole: boolean}>}
 */
export function readStart(path, limit, signal, gzipped = false) {
  return request(path, { signal, patience: 120 }, async ({ body }) => {
    const reader = (gzipped ? body?.pipeThrough(new DecompressionStream("gzip")) : body)?.getReader();
    /** @type {Uint8Array<ArrayBuffer>[]} */
    const chunks = [];
    let [size, whole] = [0, true];
    while (reader && size <= limit) {
      // The browser unpacks only the first member of a gzip file, and then fails.
      const { value } = await reader.read().catch((error) => {
        if (!gzipped || signal.aborted) throw error;
        whole = false;
        return { value: undefined };
      });
      if (!value) break;
      chunks.push(value);
      size += value.length;
    }
    if (size > limit) await reader?.cancel().catch(() => {});
    return { data: new Uint8Array(await new Blob(chunks).slice(0, limit).arrayBuffer()), whole: whole && size <= limit };
  });
}

/**
 * Reads rows as RFC 4180 writes them. A cell with nothing in it, not even quotes, is null.
 * @param {string} text
 * @param {string} separator
 * @param {boolean} whole otherwise the last row may be cut short, and is left out
 * @returns {Grid} with the first row for its columns
 */
export function readDelimited(text, separator, whole) {
  const cell = new RegExp(`(?:"([^"]*(?:""[^"]*)*)(?:"|$))?([^${separator}\\r\\n]*)([${separator}]|\\r\\n?|\\n|$)`, "y");
  /** @type {(string | null)[][]} */
  const rows = [];
  for (let row = []; (cell.lastIndex < text.length || row.length) && rows.length <= rowsShown; ) {
    const [, quoted, plain, end] = cell.exec(text) ?? [];
    row.push(quoted === undefined ? plain || null : quoted.replaceAll('""', '"') + plain);
    if (end === separator) continue;
    if (end || whole) rows.push(row);
    row = [];
  }
  return { columns: (rows.shift() ?? []).map((name) => name ?? ""), rows, more: !whole || cell.lastIndex < text.length };
}

/** @param {Record<string, unknown>[]} objects @param {boolean} more @returns {Grid} */
export function gridOf(objects, more) {
  const columns = [...new Set(objects.slice(0, rowsShown).flatMap(Object.keys))].slice(0, columnsShown + 1);
  const text = (/** @type {unknown} */ value) => (value === undefined || value === null ? null : typeof value === "string" ? value : JSON.stringify(value));
  const rows = objects.slice(0, rowsShown).map((object) => columns.map((name) => text(Object.hasOwn(object, name) ? object[name] : null)));
  return { columns, rows, more: more || objects.length > rowsShown };
}

/** @param {Grid} grid @param {number} column @returns {boolean} */
export function isNumeric({ rows }, column) {
  const values = rows.map((row) => row[column]).filter(Boolean);
  return values.length > 0 && values.every((value) => /^-?\d+(\.\d+)?(e[+-]?\d+)?$/i.test(value ?? ""));
}

/** @param {Grid} grid @param {string} missing stands for a null @returns {HTMLElement} */
export function showGrid(grid, missing) {
  const width = Math.max(grid.columns.length, ...grid.rows.map((row) => row.length));
  const kinds = Array.from({ length: Math.min(width, columnsShown) }, (_, i) => (isNumeric(grid, i) ? "number" : ""));
  const rows = grid.rows.slice(0, cellsShown / Math.max(1, kinds.length));
  const cut = (/** @type {string} */ text) => (text.length > cellLength ? `${text.slice(0, cellLength)}…` : text);
  const cell = (/** @type {string | null | undefined} */ value, /** @type {string} */ kind) =>
    typeof value === "string" ? h("td", kind, cut(value)) : h("td", `${kind} null`, missing);
  const head = h("tr", "", ...kinds.map((kind, i) => h("th", kind, cut(grid.columns[i] ?? ""))));
  const body = h("tbody", "", ...rows.map((row) => h("tr", "", ...kinds.map((kind, i) => cell(row[i], kind)))));
  const extent = `${grid.more || rows.length < grid.rows.length ? "The first " : ""}${rows.length.toLocaleString()} ${rows.length === 1 ? "row" : "rows"}`;
  return h("div", "stack",
    h("div", { className: "scroll grid", tabIndex: 0, role: "region", ariaLabel: "Rows" }, h("table", "", h("thead", "", head), body)),
    h("p", "muted", width > columnsShown ? `${extent}, and the first ${columnsShown} columns` : extent));
}
