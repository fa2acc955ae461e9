// @ts-check
// The form writes a spec, and the spec is what is sent: so anything that the
// form cannot say can still be typed.
import { get, request } from "./api.js";
import { button, card, fill, h, notice } from "./dom.js";

/** @typedef {import("./types.js").Option} Option */
/** @typedef {{element: HTMLElement, name: string, value: () => unknown}} Field */

/** @param {Option} option @param {string} [initial] @returns {Field} */
function field({ name, type, help, choices, required, default: fallback }, initial = "") {
  const hint = h("small", "", help);
  if (type === "bool") {
    const box = h("input", { type: "checkbox", name, checked: fallback === "true" });
    return { name, element: h("label", "check", box, name, hint), value: () => (box.checked === (fallback === "true") ? undefined : box.checked) };
  }
  const input = choices
    ? h("select", { name }, new Option(fallback ? `default (${fallback})` : "", ""), ...choices.map((choice) => new Option(choice)))
    : h("input", { name, value: initial, placeholder: fallback ?? "", spellcheck: false });
  const value = () => {
    const text = input.value;
    if (!text) return undefined;
    if (type === "list") return text.split(name === "input" ? /,(?=\s*\w+:\/\/)/ : ",").map((item) => item.trim());
    return (type === "int" || type === "float") && Number.isFinite(Number(text)) ? Number(text) : text;
  };
  return { name, element: h("label", "", required ? `${name} *` : name, input, hint), value };
}

/** JSON values are YAML too. @param {Field[]} fields @param {string} indent @returns {string} */
function yaml(fields, indent) {
  return fields.map((f) => (f.value() === undefined ? "" : `${indent}${f.name}: ${JSON.stringify(f.value())}\n`)).join("");
}

/** @type {import("./types.js").View} */
export async function submit(page, path, signal) {
  /** @type {import("./types.js").Builtin[]} */
  const builtins = (await get("/v1/functions", signal)).items;
  const choice = h("select", { name: "function" }, ...builtins.map((fn) => new Option(fn.name)));
  const fields = [
    field({ name: "input", type: "list", required: true, help: "dfs:///folder or s3://bucket/prefix; separate several with commas." }, path && `dfs:///${path}`),
    field({ name: "output", type: "string", required: true, help: "A new folder, such as dfs:///results." }),
    field({ name: "name", type: "string" }),
    field({ name: "overwrite", type: "bool", help: "Replace an earlier job's output." }),
  ];
  /** @type {Field[]} */
  let options = [];
  const [about, optionList, outcome] = [h("small", ""), h("div", "stack"), h("div", "stack")];
  let key = ""; // a second try of the same spec starts no second job
  const spec = h("textarea", { ariaLabel: "Spec", spellcheck: false, oninput: changed });

  function changed() {
    key = crypto.getRandomValues(new Uint32Array(4)).join("-");
    fill(outcome);
  }
  function write() {
    const chosen = yaml(options, "  ");
    spec.value = `function: ${choice.value}\n${yaml(fields, "")}${chosen && `options:\n${chosen}`}`;
    changed();
  }
  function choose() {
    const fn = builtins[choice.selectedIndex];
    options = (fn.options ?? []).map((option) => field(option));
    fill(about, fn.summary);
    fill(optionList, ...options.map((f) => f.element));
    write();
  }
  async function start() {
    try {
      const answer = await request("/v1/jobs", { method: "POST", body: spec.value, headers: { "Idempotency-Key": key } });
      location.hash = `#/jobs/${encodeURIComponent((await answer.json()).id)}`;
    } catch (error) {
      fill(outcome, notice("failed", /** @type {Error} */ (error).message));
    }
  }

  const form = card("Job", h("label", "", "function", choice, about), ...fields.map((f) => f.element), optionList);
  form.oninput = write;
  choice.onchange = choose;
  choose();
  const hint = h("p", "muted", "This is what is sent, in YAML or JSON. Edit it to add steps or other settings; a change to the form writes it anew.");
  fill(page, h("h1", "", "New job"), h("div", "columns", form, card("Spec", hint, spec, outcome, h("div", "row", button("Start job", "primary writes", start)))));
}
