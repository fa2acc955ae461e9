// Deployed functions, with their triggers and runs.
import { outputLink } from "./jobs/outcome.js";
import { get, newKey, send } from "./lib/api.js";
import { ask, button, labelled, select } from "./lib/controls.js";
import { card, figures, fill, h, heading, link, notice, pill, refresh, table, verbatim } from "./lib/dom.js";
import { count, date } from "./lib/format.js";
import { address, go } from "./lib/place.js";
import { may } from "./lib/rights.js";
import { repeat } from "./lib/status.js";
import { yaml } from "./lib/yaml.js";

/** @typedef {import("./lib/types.js").Func} Func */
/** @typedef {import("./lib/dom.js").Child} Child */

const example = `function: aggregate
params: {column: status}
options: {by: ["\${column}"], count: true}
trigger: {upload: "dfs:///inbox/**/*.csv"}
output: dfs:///daily/\${run}`;

/** @param {string} name @returns {string} */
const functionPath = (name) => `/v1/functions/${encodeURIComponent(name)}`;

/** @param {Func} fn @returns {string} */
function trigger({ trigger: { upload, schedule, zone = "UTC" } = {} }) {
  return [upload && `uploads to ${upload}`, schedule && `${schedule} (${zone})`].filter(Boolean).join(", at ");
}

/** @param {Func} fn @returns {Child} */
const statePill = (fn) => fn.trigger && pill(fn.paused ? "paused" : "active");

/** @param {Func} fn @returns {string} */
const runAddress = (fn) => address("new", "", { function: fn.name });

/** @param {HTMLElement} outcome shows what the deploy says only once @param {Func} [fn] that gets a new version */
function deploy(outcome, fn) {
  const shown = fn?.definition ? yaml(fn.definition) : "";
  const masked = /\(masked\)|\/\.\.\."?$/m.test(shown);
  const name = h("input", { name: "name", value: fn?.name, readOnly: !!fn, required: true, spellcheck: false });
  const text = h("textarea", { className: "tall", name: "definition", value: masked ? "" : shown, placeholder: example, required: true, spellcheck: false });
  const help = masked ? "The present one has hidden values, so give it whole." : "YAML or JSON, with locations on dfs:// or s3://.";
  let key = newKey();
  text.oninput = () => (key = newKey());
  ask("Deploy a function", "Deploy", [labelled("Name", name), labelled("Definition", text, help)], async () => {
    /** @type {Func} */
    const made = await send("POST", functionPath(name.value), text.value, key);
    fill(outcome, notice("succeeded", h("div", "",
      h("p", "", "Deployed ", link(address("functions", made.name), made.name), `, version ${made.version}.`),
      made.signing_key && h("p", "", "This key signs its messages, and is not shown again: ", h("code", "secret", made.signing_key)),
      ...(made.notes ?? []).map((note) => h("p", "", note)))));
  });
}

/** @param {Func} fn @param {HTMLElement} outcome @param {() => Promise<void>} changed @returns {Child[]} */
function actions(fn, outcome, changed) {
  const post = async (/** @type {string} */ action) => {
    await send("POST", `${functionPath(fn.name)}/${action}`);
    await changed();
  };
  const present = () => get(functionPath(fn.name)); // a button outlasts the refreshes that leave it alike
  const rollBack = async () => {
    /** @type {Func} */
    const { versions = [], version } = await present();
    const to = select("Version", versions.filter((n) => n !== version).reverse().map(String), () => {});
    ask(`Roll ${fn.name} back`, "Roll back", [labelled("To version", to)], () => post(`rollback?to=${to.value}`));
  };
  const remove = () => ask(`Remove ${fn.name}?`, "Remove", [h("p", "", "Every version and the backlog are dropped. Its jobs go on.")], async () => {
    await send("DELETE", functionPath(fn.name));
    go(address("functions"));
  });
  const own = may.code() && may.change(fn.owner);
  return [
    may.call(fn) && link(runAddress(fn), "Run", "button"),
    own && button("Deploy a new version", "", async () => deploy(outcome, await present())),
    own && (fn.versions?.length ?? 0) > 1 && button("Roll back", "", rollBack),
    own && button("Remove", "", remove),
    // One button, so that it keeps the focus and its place.
    own && fn.trigger && button("Paused", { role: "switch", ariaChecked: String(!!fn.paused) }, async () => post((await present()).paused ? "resume" : "pause")),
  ];
}

/** @param {import("./lib/types.js").Run} run @returns {Child[]} */
function runRow(run) {
  return [
    link(address("jobs", run.job), run.job), pill(run.state), run.trigger ?? "a call",
    h("div", "", ...(run.state === "succeeded" ? (run.outputs ?? []) : []).map((place) => h("p", "", outputLink(place))), run.error && h("p", "bad", run.error), run.notice && h("p", "muted", run.notice)),
    !!run.files && count(run.files), String(run.version), date(run.submitted),
  ];
}

/** @param {Func} fn @returns {Child[]} */
function details(fn) {
  const params = (fn.options ?? []).map((o) => [h("code", "", o.name), o.type, o.required ? "required" : o.default, o.help?.replaceAll("`", "")]);
  return [
    fn.summary && h("p", "muted", fn.summary),
    fn.problem && notice("failed", `Its trigger starts no run: ${fn.problem}`),
    ...(fn.notes ?? []).map((note) => notice("waiting", note)),
    h("section", "card", figures(
      ["Version", String(fn.version), `by ${fn.owner}, ${date(fn.deployed ?? "")}`],
      ["Trigger", !fn.trigger ? "none" : fn.paused ? "paused" : "active", trigger(fn)],
      !!fn.next_tick && ["Next tick", new Date(fn.next_tick).toLocaleTimeString(), date(fn.next_tick)],
      fn.backlog !== undefined && ["Backlog", count(fn.backlog), "new files that no job has yet"])),
    card("Runs", table(["Job", "State", "Started by", "Outcome", ">Files", ">Version", ">Submitted"], (fn.runs ?? []).map(runRow), "No runs yet.")),
    h("div", "columns",
      card("Parameters", table(["Name", "Type", "Default", "Help"], params, "It takes none.")),
      card("Definition", verbatim(yaml(fn.definition ?? {})))),
  ];
}

/** @type {import("./lib/types.js").View} */
export async function deployed(page, name, signal) {
  const [top, outcome, rest] = [h("div", "stack"), h("div", "stack"), h("div", "stack")];
  fill(page, top, outcome, rest);
  let pause = 0;
  async function load() {
    const began = Date.now();
    /** @type {Func} */
    const fn = await get(functionPath(name), signal);
    pause = Math.max(1000, fn.trigger?.upload?.startsWith("s3:") ? 20 * (Date.now() - began) : 0); // the backlog takes a listing
    if (!fn.version) throw new Error(`${name} is built in, and not deployed.`);
    refresh(top, heading(fn.name, ...actions(fn, outcome, load)));
    refresh(rest, ...details(fn));
  }
  await repeat(() => pause || 1000, signal, load);
}

/** @type {import("./lib/types.js").View} */
export async function functions(page, _, signal) {
  const [outcome, lists] = [h("div", "stack"), h("div", "stack")];
  fill(page, heading("Functions", may.code() && button("Deploy", "", () => deploy(outcome))), outcome, lists);
  await repeat(1000, signal, async () => {
    /** @type {Func[]} */
    const all = (await get("/v1/functions", signal)).items;
    const own = all.filter((fn) => fn.version).map((fn) => [link(address("functions", fn.name), fn.name), fn.summary, trigger(fn), statePill(fn), fn.owner, String(fn.version), date(fn.deployed ?? "")]);
    const builtIn = all.filter((fn) => !fn.version).map((fn) => [may.call(fn) ? link(runAddress(fn), fn.name) : fn.name, fn.summary]);
    refresh(lists,
      card("Deployed", table(["Function", "", "Trigger", "State", "Owner", ">Version", ">Deployed"], own, "No function is deployed.")),
      card("Built in", table(["Function", "Does"], builtIn, "")));
  });
}
