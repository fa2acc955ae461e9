// The form writes a spec, and the spec is what is sent: so it can also be typed or pasted.
import { explain, jobPath, newKey, send } from "../lib/api.js";
import { button } from "../lib/controls.js";
import { card, fill, h, heading, notice } from "../lib/dom.js";
import { address, asked, go } from "../lib/place.js";
import { may } from "../lib/rights.js";
import { obtain } from "../lib/status.js";
import { yaml } from "../lib/yaml.js";
import { SpecForm } from "./form.js";

/** @typedef {import("../lib/types.js").Spec} Spec */

/** An earlier job's spec, without what its client filled in. @param {string} id @param {AbortSignal} signal @returns {Promise<Spec>} */
async function earlier(id, signal) {
  /** @type {Spec} */
  const spec = await obtain(`${jobPath(id)}/spec`, signal);
  const steps = [spec, ...(spec.steps ?? [])];
  for (const step of steps) delete step.named_input;
  return { ...spec, transfer: undefined, folder: undefined, rerun_of: steps.some((step) => step.env) ? id : undefined };
}

/** @type {import("../lib/types.js").View} */
export async function submit(page, path, signal) {
  const from = asked().get("from");
  const [listed, described, given] = await Promise.all([obtain("/v1/functions", signal), obtain("/openapi.json", signal), from && earlier(from, signal)]);
  /** @type {import("../lib/types.js").Func[]} */
  const functions = listed.items.filter(may.call);
  /** @type {Spec} */
  const spec = given || { name: undefined, function: asked().get("function") ?? functions[0]?.name, input: path ? [`dfs:///${path}`] : undefined, output: undefined };
  const failure = h("div", { className: "stack", role: "alert" });
  const text = h("textarea", { className: "tall", ariaLabel: "Spec", spellcheck: false, oninput: changed });
  let key = "";

  function changed() {
    key = newKey();
    fill(failure);
  }
  async function start() {
    try {
      go(address("jobs", (await send("POST", "/v1/jobs", text.value, key)).id));
    } catch (error) {
      fill(failure, notice("failed", explain(error)));
    }
  }

  const form = new SpecForm(spec, functions, described.components.schemas, () => {
    text.value = yaml(spec);
    changed();
  });
  const hint = h("p", "muted", "This is what is sent, in YAML or JSON. You may edit it; a change to the form writes it anew.");
  const sent = card("Spec", hint, text, failure, h("div", "row", button("Start job", "primary", start)));
  fill(page, heading(from ? `Run job ${from} again` : "New job"), h("div", "columns beside", form.element, sent));
}
