// The tables that a query names or could name, each with its columns.
import { escapePath, explain, get, pathOf } from "../lib/api.js";
import { button } from "../lib/controls.js";
import { fill, h } from "../lib/dom.js";
import { glance, identifier, literal } from "./query.js";

/** @typedef {import("../lib/types.js").Fields} Fields */

/** @param {string} name @returns {string} */
const spelled = (name) => (/^[a-z_][a-z0-9_]*$/.test(name) && !/^(all|as|by|case|end|from|group|in|limit|on|order|select|table|to|union|where|with)$/.test(name) ? name : identifier(name));

/** @param {Fields} options @param {AbortSignal} signal @returns {Promise<string[]>} each as FROM takes it */
async function tablesOf(options, signal) {
  const folder = String(options.tables ?? "");
  /** @type {(path: string) => Promise<{name: string, type?: string}[]>} */
  const list = (path) => get(path, signal, { limit: 200 }).then(({ items }) => items, () => []); // a query says what is wrong
  const [keyed, entries] = await Promise.all([list("/v1/tables"), folder.startsWith("dfs:///") ? list(`/v1/list/${escapePath(pathOf(folder))}`) : []]);
  return [...new Set([
    ...(String(options.query ?? "").match(/'(?:dfs|s3|table):\/\/(?:[^']|'')+'/g) ?? []),
    ...[options.table ?? []].flat().map((pair) => spelled(String(pair).split("=")[0])),
    ...entries.filter(({ name }) => !name.startsWith("_")).map(({ name, type }) => spelled(type === "file" ? name.replace(/\.[^.]+(\.(gz|zst|bz2|xz|lz4|zip))?$/, "") : name)),
    ...keyed.map(({ name }) => literal(`table://${name}`)),
  ])];
}

/**
 * @param {Fields} options of the query, as they are at each moment
 * @param {(text: string) => void} insert puts a name into the query
 * @param {AbortSignal} signal
 * @returns {{element: HTMLElement, load: () => Promise<void>}}
 */
export function catalog(options, insert, signal) {
  const element = h("div", "catalog");
  /** @type {Map<string, HTMLElement>} */
  let shown = new Map();

  /** @param {string} table @returns {HTMLElement} */
  function entry(table) {
    const columns = h("div", "");
    const details = h("details", "", h("summary", "", table.replace(/^['"]|['"]$/g, "")), columns);
    details.ontoggle = async () => {
      if (!details.open) return;
      fill(columns, h("p", "muted", "Reading…"));
      try {
        const { rows } = await glance({ ...options, query: `DESCRIBE ${table}`, param: undefined }, signal);
        fill(columns, button("Use this table", "quiet small", () => insert(table)),
          ...rows.map(([name, type]) => h("div", "column", button(name ?? "", "quiet small", () => insert(spelled(name ?? ""))), h("span", "muted", type))));
      } catch (error) {
        fill(columns, h("p", "bad", explain(error)));
      }
    };
    return details;
  }

  async function load() {
    const tables = await tablesOf(options, signal);
    if (element.firstChild && String(tables) === String([...shown.keys()])) return;
    shown = new Map(tables.map((table) => [table, shown.get(table) ?? entry(table)]));
    fill(element, ...shown.values(), !tables.length && h("p", "muted", "Give a folder above, or name a location in the query."));
  }
  return { element, load };
}
