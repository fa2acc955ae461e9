import { download, explain, pathOf } from "../lib/api.js";
import { button, select, tabs } from "../lib/controls.js";
import { bar, card, fill, folded, h, heading, link, notice, refresh } from "../lib/dom.js";
import { field, fields } from "../lib/fields.js";
import { elapsed } from "../lib/format.js";
import { showGrid } from "../lib/grid.js";
import { address, asked, note } from "../lib/place.js";
import { obtain } from "../lib/status.js";
import { catalog } from "./catalog.js";
import { chart } from "./chart.js";
import { glance, release, rowsOf, run } from "./query.js";

/** @typedef {import("../lib/types.js").Fields} Fields */
/** @typedef {import("../lib/types.js").Job} Job */

// The page has its own controls for these, or they are about an output.
const notOffered = ["query", "tables", "format", "partition-by", "key", "max-rows"];

/** The query and its options, from the address. A link never runs it. @param {import("../lib/types.js").Option[]} declared @returns {Fields} */
function optionsAsked(declared) {
  const query = asked();
  return Object.fromEntries(declared.filter(({ name }) => query.has(name)).map(({ name, type }) => [name, type === "repeated" ? query.getAll(name) : query.get(name)]));
}

/** Puts the caret where an error says. @param {HTMLTextAreaElement} editor @param {string} error */
function pointAt(editor, error) {
  const [, line, column] = /line (\d+), column (\d+)/.exec(error)?.map(Number) ?? [];
  if (!line) return;
  const lines = editor.value.split("\n");
  const at = lines.slice(0, line - 1).reduce((sum, text) => sum + text.length + 1, 0) + [...(lines[line - 1] ?? "")].slice(0, column - 1).join("").length;
  editor.focus();
  editor.setSelectionRange(at, at);
}

/**
 * A result as rows, a chart and a plan.
 * @param {Job} job
 * @param {Fields} options that it ran with
 * @param {AbortSignal} signal ends with the result
 * @returns {Promise<HTMLElement>}
 */
async function result(job, options, signal) {
  let saved = false; // a download may not have begun by the time that the result is replaced
  signal.addEventListener("abort", () => saved || release(job));
  const grid = await rowsOf(job, signal);
  /** @type {Record<string, () => HTMLElement | Promise<HTMLElement>>} */
  const views = { Rows: () => showGrid(grid, "NULL"), Chart: () => chart(grid, signal), Plan: () => plan(options, signal) };
  if (/^\s*(explain|describe)\b/i.test(String(options.query))) delete views.Plan;
  const [choices, body] = await tabs(views);
  const format = select("Format", ["csv", "tsv", "jsonl", "parquet", "xlsx"], () => {});
  const save = button("Download", { title: "Any format but CSV runs the query again" }, async () => {
    saved ||= format.value === "csv";
    const { printed = "" } = format.value === "csv" ? job : await run("sql", { options: { ...options, format: format.value } }, signal);
    await download(pathOf(printed), "merged");
  });
  return h("section", "card stack",
    h("div", "row", choices, link(address("jobs", job.id), `Ran in ${elapsed(job)}`), h("div", "row actions", format, save)),
    ...(job.notes ?? []).map((text) => notice("waiting", text)),
    body);
}

/** @param {Fields} options @param {AbortSignal} signal @returns {Promise<HTMLElement>} */
async function plan(options, signal) {
  return showGrid(await glance({ ...options, query: `EXPLAIN\n${options.query}` }, signal), "");
}

/** @type {import("../lib/types.js").View} */
export async function sql(page, _, signal) {
  /** @type {import("../lib/types.js").Option[]} */
  const declared = (await obtain("/v1/functions", signal)).items.find((/** @type {{name: string}} */ fn) => fn.name === "sql").options;
  const offered = declared.filter(({ name }) => !notOffered.includes(name));
  const folder = { name: "tables", type: "string", help: "A folder, such as dfs:///warehouse. Each file or folder in it is a table." };
  const kept = [{ name: "query", type: "string" }, folder, ...offered];
  const options = optionsAsked(kept);
  const editor = h("textarea", { className: "editor", name: "query", ariaLabel: "Query", spellcheck: false, value: String(options.query ?? ""), placeholder: "SELECT * FROM 'dfs:///sales/*.csv'" });
  const output = h("div", "stack");
  let running = new AbortController();

  const tables = catalog(options, (text) => {
    editor.focus();
    editor.setRangeText(text, editor.selectionStart, editor.selectionEnd, "end");
    remember();
  }, signal);

  function remember() {
    if (signal.aborted) return;
    options.query = editor.value;
    note(Object.fromEntries(kept.map(({ name }) => [name, [options[name] ?? []].flat().map(String)])), "replaceState");
    void tables.load();
  }

  /** @param {boolean} planOnly */
  async function start(planOnly) {
    remember();
    running.abort();
    const own = (running = new AbortController());
    const [given, until] = [{ ...options }, AbortSignal.any([signal, own.signal])];
    const progress = h("div", "stack grow", bar(0, "running"));
    fill(output, h("section", "card row", progress, button("Cancel", "", () => own.abort())));
    const show = (/** @type {Job} */ job) => refresh(progress, bar(job.progress, "running"), link(address("jobs", job.id), job.waiting ? `Waiting ${job.waiting}` : `Running for ${elapsed(job)}`));
    try {
      const shown = planOnly ? card("Plan", await plan(given, until)) : await result(await run("sql", { options: given }, until, show), given, until);
      until.throwIfAborted();
      fill(output, shown);
    } catch (error) {
      if (own !== running) return;
      // The plan's query begins a line later.
      const text = explain(error).replace(/(?<=line )\d+(?=, column)/, (line) => String(Number(line) - Number(planOnly)));
      fill(output, until.aborted ? notice("", "The query was cancelled.") : notice("failed", h("p", "fixed", text)));
      pointAt(editor, text);
    }
  }

  editor.onkeydown = (event) => {
    if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) void start(false);
  };
  const controls = h("div", "row", button("Run", "primary", () => void start(false)), button("Explain", "", () => void start(true)), h("span", "muted", "Ctrl+Enter runs"));
  const work = h("section", "card stack", editor, controls, folded("Parameters and options", offered.some(({ name }) => name in options), fields(offered, options)));
  const layout = h("div", "workbench", h("div", "stack", work, output), card("Tables", field(folder, options), tables.element));
  let timer = 0;
  layout.oninput = () => {
    clearTimeout(timer);
    timer = setTimeout(remember, 300);
  };
  layout.onchange = remember;
  fill(page, heading("SQL"), layout);
  await tables.load();
}
