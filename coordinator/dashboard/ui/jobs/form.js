// The form of a spec. A function's options come from its description, and all other
// fields from the API's schema, so that what is added to either appears here.
import { button, labelled } from "../lib/controls.js";
import { card, fill, folded, h } from "../lib/dom.js";
import { field, fields } from "../lib/fields.js";

/** @typedef {import("../lib/types.js").Option} Option */
/** @typedef {import("../lib/types.js").Func} Func */
/** @typedef {import("../lib/types.js").Step} Step */
/** @typedef {import("../lib/types.js").Schema} Schema */

const placed = ["name", "function", "input", "output", "overwrite", "update"];

/** The fields of a step that a function does not take. @param {Func | undefined} fn @returns {string[]} */
const refused = (fn) => [
  ...(fn && !fn.ships ? ["files", "archives", "env", "secrets"] : []),
  ...(fn?.no_input ? ["input", "repeat"] : []),
  ...(fn?.no_output ? ["output", "overwrite", "update", "compress", "repeat"] : []),
];

/** The fields of a schema that a user writes, but for the nested ones. @param {Schema} schema @returns {Option[]} */
function optionsOf({ properties = {} }) {
  /** @type {Record<string, string>} */
  const types = { boolean: "bool", integer: "int", array: "repeated", object: "map" };
  return Object.entries(properties)
    .filter(([name, p]) => !p.$ref && !["options", "steps", "rerun_of"].includes(name) && !p.description?.includes("fills this in"))
    .map(([name, p]) => ({ name, type: types[String([p.type].flat()[0])] ?? "string", help: p.description }));
}

/** @param {Option[]} options @param {import("../lib/types.js").Fields} values @returns {boolean} */
const anySet = (options, values) => options.some(({ name }) => values[name] !== undefined);

export class SpecForm {
  element = h("div", "stack");

  /**
   * @param {import("../lib/types.js").Spec} spec is changed in place
   * @param {Func[]} functions those that may be chosen
   * @param {Record<string, Schema>} schemas
   * @param {() => void} changed
   */
  constructor(spec, functions, schemas, changed) {
    this.spec = spec;
    this.functions = functions;
    this.changed = changed;
    this.ofStep = optionsOf(schemas.Step);
    this.ofRepeat = optionsOf(schemas.Repeat);
    this.ofJob = optionsOf(schemas.Spec).filter(({ name }) => !this.ofStep.some((option) => option.name === name));
    this.element.oninput = changed;
    this.draw();
  }

  /** @param {...string} names @returns {Option[]} */
  named(...names) {
    return names.flatMap((name) => this.ofStep.filter((option) => option.name === name));
  }

  draw() {
    const { spec } = this;
    const whole = [...this.named("name", ...(spec.steps ? ["overwrite", "update"] : [])), ...this.ofJob];
    fill(this.element,
      ...(spec.steps ?? [spec]).map((step, i) => this.step(step, i)),
      h("div", "row", button("Add a step", "", () => this.addStep())),
      h("section", "card", folded("Settings of the job", anySet(whole, spec), fields(whole, spec))));
    this.changed();
  }

  addStep() {
    const { spec } = this;
    if (!spec.steps) {
      const own = Object.keys(spec).filter((name) => !["name", "rerun_of"].includes(name) && !this.ofJob.some((option) => option.name === name));
      spec.steps = [{ name: "step1", ...Object.fromEntries(own.map((name) => [name, spec[name]])) }];
      for (const name of own) delete spec[name];
    }
    const [steps, last] = [spec.steps, spec.steps.at(-1)?.name];
    let number = steps.length + 1;
    while (steps.some(({ name }) => name === `step${number}`)) number++;
    steps.push({ name: `step${number}`, function: this.functions[0]?.name, input: last ? [last] : undefined, output: undefined });
    this.draw();
    [...this.element.querySelectorAll("select")].findLast((choice) => choice.name === "function")?.focus();
  }

  /** @param {Step} step @param {number} index @returns {HTMLElement} */
  step(step, index) {
    const { steps } = this.spec;
    const names = new Set([...this.functions.map((fn) => fn.name), step.function ?? ""]);
    const choice = h("select", { name: "function" }, ...[...names].map((name) => new Option(name, name, false, name === step.function)));
    const rest = h("div", "stack", ...this.settings(step));
    rest.oninput = ({ target }) => { // a triggered run's files narrow only the input that it had
      if (target instanceof HTMLTextAreaElement && target.name === "input") delete step.arrivals;
    };
    choice.oninput = () => {
      const fn = this.functions.find(({ name }) => name === choice.value);
      Object.assign(step, { function: choice.value, options: {}, code: undefined });
      for (const name of refused(fn)) delete step[name];
      fill(rest, ...this.settings(step));
    };
    const remove = steps && steps.length > 1 && button(`Remove step ${index + 1}`, "quiet", () => {
      steps.splice(index, 1);
      this.draw();
      this.element.querySelector("select")?.focus();
    });
    return card(steps ? `Step ${index + 1}` : "Job", steps && field(this.named("name")[0], step), labelled("function", choice), rest, remove && h("div", "row", remove));
  }

  /** @param {Step} step @returns {import("../lib/dom.js").Child[]} */
  settings(step) {
    const fn = this.functions.find(({ name }) => name === step.function);
    const [options, repeat] = [(step.options ??= {}), (step.repeat ??= {})];
    const declared = fn?.options ?? [];
    for (const [key, value] of Object.entries(options)) { // a spec may write _ for -
      const name = declared.find((option) => option.name.replaceAll("_", "-") === key.replaceAll("_", "-"))?.name ?? key;
      delete options[key];
      options[name] = value;
    }
    const [main, optional] = [declared.filter((o) => o.required), declared.filter((o) => !o.required)];
    const taken = (/** @type {{name: string}} */ { name }) => !refused(fn).includes(name);
    const more = this.ofStep.filter(({ name }) => !placed.includes(name)).filter(taken);
    return [
      fn?.summary && h("p", "muted", fn.summary),
      ...main.map((option) => field(option, options)),
      ...this.named("input", "output").filter(taken).map((option) => field(option, step)),
      !fn?.no_output && fields(this.named("overwrite", "update"), step),
      optional.length > 0 && folded(`Options of ${fn?.name}`, optional.length <= 12 || anySet(optional, options), fields(optional, options)),
      folded("More settings", anySet(more, step), fields(more, step)),
      taken({ name: "repeat" }) && folded("Repeat", anySet(this.ofRepeat, repeat), fields(this.ofRepeat, repeat)),
    ];
  }
}
