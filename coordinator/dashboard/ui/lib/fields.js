// The controls of a form, made from the descriptions of options.
import { labelled } from "./controls.js";
import { h } from "./dom.js";

/** @typedef {import("./types.js").Option} Option */

/** @param {string} text @returns {string[]} */
const lines = (text) => text.split("\n").filter((line) => line.trim());

/** @param {string} pair @returns {[string, string]} */
const cut = (pair) => [pair.split("=")[0], pair.split("=").slice(1).join("=")];

/**
 * How a type of value is written in a box, and read from it.
 * @param {Option} option
 * @param {unknown} value
 * @returns {{text: string, read: (text: string) => unknown, tall?: boolean, hint?: string}}
 */
function notation({ type, code }, value) {
  const items = [value ?? []].flat().map(String);
  if (type === "map") {
    const text = Object.entries(value ?? {}).map((pair) => pair.join("=")).join("\n");
    return { text, read: (typed) => Object.fromEntries(lines(typed).map(cut)), tall: true, hint: "NAME=VALUE, one a line." };
  }
  if (type === "repeated" || (Array.isArray(value) && type === "list" && items.some((item) => item.includes(",")))) {
    return { text: items.join("\n"), read: lines, tall: true, hint: "One a line." };
  }
  if (type === "list") return { text: items.join(","), read: (typed) => typed.split(",").map((item) => item.trim()), hint: "Separated by commas." };
  const numeric = type === "int" || type === "float";
  return { text: items.join(""), read: (typed) => (numeric && String(Number(typed)) === typed ? Number(typed) : typed), tall: code || items.join("").includes("\n") };
}

/**
 * A control that writes what is typed into an object, under the option's name. What is not touched stays as it is.
 * @param {Option} option
 * @param {import("./types.js").Fields} values
 * @returns {HTMLElement}
 */
export function field(option, values) {
  const { name, type, choices, required } = option;
  const label = required ? `${name} *` : name;
  const help = option.help && option.help.replaceAll("`", "").replace(/\.?$/, ".");
  if (type === "bool") {
    const usual = option.default === "true";
    const box = h("input", { type: "checkbox", name, checked: /^(true|yes|on|1)$/i.test(String(values[name] ?? usual)) });
    box.oninput = () => (values[name] = box.checked === usual && !required ? undefined : box.checked);
    return labelled(label, box, help);
  }
  const { text, read, tall, hint } = notation(option, values[name]);
  const shared = { name, ariaRequired: required ? "true" : null };
  const typed = { ...shared, placeholder: option.default, spellcheck: false };
  const control = choices && !hint
    ? h("select", shared, new Option(option.default ? `default (${option.default})` : "", ""), ...choices.map((choice) => new Option(choice, choice)))
    : tall ? h("textarea", { ...typed, rows: 1 }) : h("input", { ...typed, autocomplete: "off" });
  control.value = text;
  control.oninput = () => (values[name] = control.value ? read(control.value) : undefined);
  return labelled(label, control, [help, hint && choices && `Any of ${choices.join(", ")}.`, hint].filter(Boolean).join(" "));
}

/** @param {Option[]} options @param {import("./types.js").Fields} values @returns {HTMLElement} */
export const fields = (options, values) => h("div", "fields", ...options.map((option) => field(option, values)));
