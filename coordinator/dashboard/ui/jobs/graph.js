// A pipeline's steps, each to the right of those that it reads.
import { h } from "../lib/dom.js";
import { percent } from "../lib/format.js";

/** @typedef {import("../lib/types.js").StepStatus} Step */

const [width, height, across, down] = [176, 52, 56, 22];

/** @param {string} tag @param {Record<string, string | number>} attributes @param {...(Node | string)} children @returns {Element} */
function svg(tag, attributes, ...children) {
  const element = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, String(value));
  element.append(...children);
  return element;
}

/** @param {Step[]} steps @returns {Map<string, {column: number, x: number, y: number}>} */
function layOut(steps) {
  const places = new Map();
  /** @type {number[]} */
  const filled = [];
  for (const step of steps) {
    const column = Math.max(0, ...(step.needs ?? []).map((name) => (places.get(name)?.column ?? -1) + 1));
    const row = filled[column] ?? 0;
    filled[column] = row + 1;
    places.set(step.name, { column, x: 1 + column * (width + across), y: 1 + row * (height + down) });
  }
  return places;
}

/** One that passes other columns runs in the gap below its source's row. @param {{x: number, y: number}} from @param {{x: number, y: number}} to @returns {Element} */
function edge(from, to) {
  const bend = (/** @type {number} */ rise) => `c${across / 2},0 ${across / 2},${rise} ${across},${rise}`;
  const [passed, dip] = [to.x - from.x - width - 2 * across, (height + down) / 2];
  const way = passed > 0 ? `${bend(dip)} h${passed} ${bend(to.y - from.y - dip)}` : bend(to.y - from.y);
  return svg("path", { d: `M${from.x + width},${from.y + height / 2} ${way} m-6,-4 l6,4 l-6,4` });
}

/** @param {Step} step @returns {string} */
const describe = (step) => `${step.name}: ${step.function}, ${step.state}${step.needs ? `, reads ${step.needs.join(" and ")}` : ""}${step.output ? `, writes ${step.output}` : ""}`;

/** @param {Step} step @param {{x: number, y: number}} at @returns {Element} */
function box(step, { x, y }) {
  const cut = (/** @type {string} */ text, /** @type {number} */ most) => (text.length > most ? `${text.slice(0, most - 1)}…` : text);
  return svg("g", { class: `step ${step.state}`, role: "img", transform: `translate(${x} ${y})` },
    svg("title", {}, describe(step)),
    svg("rect", { width, height, rx: 8 }),
    svg("text", { x: 12, y: 22, class: "name" }, cut(step.name, 18)),
    svg("text", { x: 12, y: 40 }, `${cut(step.function, 11)} · ${step.state === "running" ? percent(step.progress) : step.state}`));
}

/** @param {Step[]} steps @returns {HTMLElement} */
export function graph(steps) {
  const places = layOut(steps);
  const at = (/** @type {string} */ name) => places.get(name) ?? { x: 0, y: 0 };
  const all = [...places.values()];
  const size = { width: Math.max(...all.map((p) => p.x)) + width + 1, height: Math.max(...all.map((p) => p.y)) + height + down / 2 + 2 };
  const edges = steps.flatMap((step) => (step.needs ?? []).map((name) => edge(at(name), at(step.name))));
  return h("div", { className: "scroll graph", tabIndex: 0, role: "region", ariaLabel: "Steps" },
    svg("svg", size, svg("g", {}, ...edges), ...steps.map((step) => box(step, at(step.name)))));
}
