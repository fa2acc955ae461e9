// Keyed tables, and their rows.
import { get, request, search, send } from "./lib/api.js";
import { ask, button, labelled, rowButton } from "./lib/controls.js";
import { figures, fill, h, heading, link, refresh, table } from "./lib/dom.js";
import { field } from "./lib/fields.js";
import { bytes, count, date } from "./lib/format.js";
import { Pager, searchBox } from "./lib/pager.js";
import { address, asked, go } from "./lib/place.js";
import { may, me } from "./lib/rights.js";
import { repeat } from "./lib/status.js";
import { literal } from "./sql/query.js";

/** @typedef {import("./lib/types.js").Table} Table */
/** @typedef {import("./lib/types.js").Row} Row */

const [pageSize, cellsShown, valueLength] = [50, 50, 300];

/** @param {string} name @returns {string} */
const tablePath = (name) => `/v1/tables/${encodeURIComponent(name)}`;

/** @param {string} byte @returns {string} */
const hex = (byte) => byte.charCodeAt(0).toString(16).padStart(2, "0");

/** Bytes that are not UTF-8, with \x for all but plain ASCII. @param {string} base64 @returns {string} */
const spelled = (base64) => atob(base64).replace(/[^ -~]|\\/g, (byte) => `\\x${hex(byte)}`);

/** @param {Row} row @returns {string} */
const keyOf = (row) => row.row ?? spelled(row.row_base64 ?? "");

/** @param {Row} row @returns {string} its key, percent-encoded */
const escapedKey = (row) => (row.row ? encodeURIComponent(row.row) : atob(row.row_base64 ?? "").replace(/[^]/g, (byte) => `%${hex(byte)}`));

/** @param {string} name @param {string} query @param {AbortSignal} signal @returns {Promise<Row[]>} */
async function rowsOf(name, query, signal) {
  const text = await request(`${tablePath(name)}/rows${query}`, { signal }, (answer) => answer.text());
  return text.split("\n").filter(Boolean).map((line) => JSON.parse(line));
}

/** A page's cursor is its first key, percent-encoded. @param {string} name @param {string} from @param {AbortSignal} signal @returns {Promise<import("./lib/types.js").List<Row>>} */
async function scan(name, from, signal) {
  const query = search({ limit: pageSize + 1, prefix: asked().get("prefix"), columns: asked().get("columns") });
  const items = await rowsOf(name, `${query}&from=${from.replace(/[&#]/g, encodeURIComponent)}`, signal);
  const [next] = items.splice(pageSize);
  return { items, next: next && escapedKey(next) };
}

/** @param {Row} row @returns {HTMLElement} */
function cells(row) {
  const binary = Object.entries(row.columns_base64 ?? {}).map(([name, value]) => [spelled(name), spelled(value)]);
  const all = [...Object.entries(row.columns ?? {}), ...binary];
  return h("dl", "cells",
    ...all.slice(0, cellsShown).map(([name, value]) => h("div", "", h("dt", "", name), h("dd", "", value.length > valueLength ? `${value.slice(0, valueLength)}…` : value))),
    all.length > cellsShown && h("div", "muted", `and ${count(all.length - cellsShown)} more`));
}

/** Writes only the cells that are changed, so that other writers' stay. @param {string} name @param {Row | undefined} row @param {() => unknown} done */
function edit(name, row, done) {
  const key = h("input", { name: "row", value: row && keyOf(row), readOnly: !!row, required: true, spellcheck: false });
  const list = h("div", "stack");
  /** @type {(() => [string, string | null][])[]} */
  const changes = [];
  /** @param {string} [column] @param {string} [value] */
  function add(column, value = "") {
    const label = h("input", { name: "column", ariaLabel: "Column", placeholder: "column", value: column, readOnly: !!column, spellcheck: false });
    const text = h("textarea", { name: "value", ariaLabel: `Value of ${column ?? "the column"}`, placeholder: "value", value, rows: 1, spellcheck: false });
    const [gone, before] = [h("input", { type: "checkbox" }), text.value];
    changes.push(() => (gone.checked ? [[label.value, null]] : label.value && (!column || text.value !== before) ? [[label.value, text.value]] : []));
    list.append(h("div", "cell", label, text, !!column && labelled("Delete", gone)));
    return label;
  }
  for (const [column, value] of Object.entries(row?.columns ?? {})) add(column, value);
  if (!row) add();
  ask(row ? "Edit a row" : "Write a row", "Write", [labelled("Key", key), list, h("div", "row", button("Add a column", "", () => add().focus()))], async () => {
    const columns = Object.fromEntries(changes.flatMap((change) => change()));
    if (!Object.keys(columns).length) throw new Error("No column is given or changed.");
    await send("POST", `${tablePath(name)}/rows`, { row: row ? row.row : key.value, row_base64: row?.row_base64, columns });
    await done();
  });
}

/** @param {Table} t @returns {HTMLElement} */
function summary(t) {
  return figures(["Rows in its files", count(t.rows), "as of the last flush"], ["Size", bytes(t.bytes)], ["Runs", count(t.runs)],
    ["Versions kept", count(t.versions ?? 1), t.ttl && `for ${t.ttl}`]);
}

/** @type {import("./lib/types.js").View} */
export async function keyed(page, name, signal) {
  const [location, writable] = [`table://${name}`, may.write(`table://${name}`)];
  const filters = [searchBox("prefix", "Keys that begin with"), searchBox("columns", "Only these columns")];
  const changed = () => list.load();
  // The row is read again: the list may show only some of its columns.
  const open = async (/** @type {Row} */ row) => edit(name, (await rowsOf(name, `?row=${escapedKey(row)}`, signal))[0] ?? row, changed);
  const erase = (/** @type {Row} */ row) => ask(`Delete the row ${keyOf(row)}?`, "Delete", [h("p", "", "It cannot be brought back.")], async () => {
    await send("POST", `${tablePath(name)}/rows`, { row: row.row, row_base64: row.row_base64, delete: true });
    await changed();
  });
  const line = (/** @type {Row} */ row) =>
    [h("b", "", keyOf(row)), cells(row), writable && h("div", "row actions", rowButton("Edit", keyOf(row), () => open(row)), rowButton("Delete", keyOf(row), () => erase(row)))];
  /** @type {Pager<import("./lib/types.js").List<Row>>} */
  const list = new Pager("from", (from) => scan(name, from, signal), (body, { items }) => {
    refresh(body, table(["Key", "Columns", ""], items.map(line), asked().size ? "No row matches." : "This table has no rows."));
  }, ...filters);
  list.filterBy(...filters);

  const compact = async () => go(address("jobs", (await send("POST", "/v1/jobs", { name: `compact ${name}`, function: "compact", input: [location], output: location })).id));
  const drop = () => ask(`Drop ${name}?`, "Drop", [h("p", "", "It goes to the trash, from where it can be restored for a day.")], async () => {
    await send("DELETE", tablePath(name));
    go(address("tables"));
  });
  const facts = h("section", "card");
  fill(page, heading(name,
    may.run() && link(address("sql", "", { query: `SELECT * FROM ${literal(location)} LIMIT 100` }), "Query", "button"),
    ...(writable ? [button("Write a row", "", () => edit(name, undefined, changed)), button("Flush", "", () => send("POST", `${tablePath(name)}/flush`)), button("Compact", "", compact), button("Drop", "", drop)] : []),
  ), facts, h("section", "card", list.element));
  await repeat(2000, signal, async () => {
    refresh(facts, summary(await get(tablePath(name), signal)));
    await list.load();
  });
}

/** @param {boolean} restoring */
function make(restoring) {
  /** @type {import("./lib/types.js").Fields} */
  const values = {};
  const options = restoring ? [{ name: "as", type: "string", help: "The name that it gets, if not its own." }] : [
    { name: "versions", type: "int", default: "1", help: "How many versions a cell keeps." },
    { name: "ttl", type: "string", help: "How long a version is kept, such as 720h; for ever by default." },
  ];
  const name = h("input", { name: "name", required: true, spellcheck: false });
  ask(restoring ? "Restore a dropped table" : "New table", restoring ? "Restore" : "Make", [labelled("name *", name), ...options.map((option) => field(option, values))], async () => {
    const as = String(values.as ?? "");
    await (restoring ? send("POST", `${tablePath(name.value)}/restore${search({ as })}`) : send("PUT", tablePath(name.value), values));
    go(address("tables", as || name.value));
  });
}

/** @type {import("./lib/types.js").View} */
export async function tables(page, _, signal) {
  const makes = may.administer() || me.write?.some((prefix) => prefix.startsWith("table://"));
  const list = h("section", "card");
  fill(page, heading("Tables", makes && button("Restore", "", () => make(true)), makes && button("New table", "", () => make(false))), list);
  await repeat(2000, signal, async () => {
    /** @type {Table[]} */
    const all = (await get("/v1/tables", signal)).items ?? [];
    const rows = all.map((t) => [link(address("tables", t.name), t.name), count(t.rows), bytes(t.bytes), count(t.runs), count(t.versions ?? 1), t.ttl, date(t.created)]);
    refresh(list, table(["Table", ">Rows at the last flush", ">Size", ">Runs", ">Versions", ">Kept for", ">Made"], rows, "No keyed tables yet."));
  });
}
