// One column of a result against another, in the order of the rows.
import { labelled, select } from "../lib/controls.js";
import { h } from "../lib/dom.js";
import { isNumeric } from "../lib/grid.js";
import { colour, Plot, roundUp } from "../lib/plot.js";

const [left, height, top, bottom] = [64, 300, 10, 274];
const short = new Intl.NumberFormat(undefined, { notation: "compact", maximumSignificantDigits: 6 });

/** Round marks that take in 0 and all the values. @param {number[]} values @returns {number[]} */
function marks(values) {
  const [least, most] = [Math.min(0, ...values), Math.max(0, ...values)];
  const unit = 10 ** Math.floor(Math.log10((most - least || 1) / 5));
  const step = unit * roundUp((most - least || 1) / 5 / unit);
  const first = Math.floor(least / step);
  return Array.from({ length: Math.max(1, Math.ceil(most / step) - first) + 1 }, (_, i) => (first + i) * step);
}

/** @param {import("../lib/grid.js").Grid} grid @param {AbortSignal} signal @returns {HTMLElement} */
export function chart(grid, signal) {
  const { columns, rows } = grid;
  const numeric = columns.map((_, i) => i).filter((i) => isNumeric(grid, i));
  if (!numeric.length) return h("p", "empty", "A chart needs a column of numbers.");
  const [labels, values, kind] = [select("Labels", columns, draw), select("Values", numeric.map((i) => columns[i]), draw), select("Kind", ["bars", "line"], draw)];
  values.selectedIndex = numeric.length - 1;
  kind.value = rows.length > 60 ? "line" : "bars";

  const label = (/** @type {number} */ i) => rows[i][labels.selectedIndex] ?? "NULL";
  const cell = (/** @type {number} */ i) => rows[i][numeric[values.selectedIndex]];
  const pitch = () => (plot.width - left) / rows.length;
  const x = (/** @type {number} */ i) => left + (i + 0.5) * pitch();
  const describe = (/** @type {number} */ at) => {
    const i = Math.floor((at - left) / pitch());
    return rows[i] ? `${label(i)}\n${values.value}: ${cell(i) ?? "NULL"}` : "";
  };
  const plot = new Plot("Chart", signal, draw, describe, () => rows.map((_, i) => [x(i), bottom]));

  /** @param {CanvasRenderingContext2D} pen @param {number[]} scale @param {(value: number) => number} y */
  function drawAxes(pen, scale, y) {
    pen.textAlign = "right";
    for (const mark of scale) {
      pen.fillStyle = colour("line");
      pen.fillRect(left, Math.round(y(mark)), plot.width, 1);
      pen.fillStyle = colour("muted");
      pen.fillText(short.format(mark), left - 8, y(mark), left - 8);
    }
    pen.textAlign = "center";
    const cut = (/** @type {number} */ i) => (label(i).length > 16 ? `${label(i).slice(0, 15)}…` : label(i));
    const room = Math.max(...rows.map((_, i) => pen.measureText(cut(i)).width)) + 12;
    for (let i = 0; i < rows.length; i += Math.ceil(room / pitch())) if (x(i) + room / 2 - 6 <= plot.width) pen.fillText(cut(i), x(i), bottom + 15);
  }

  function draw() {
    const pen = plot.begin(height);
    if (plot.width <= left) return;
    const numbers = rows.map((_, i) => parseFloat(cell(i) ?? ""));
    const scale = marks(numbers.filter(Number.isFinite));
    const y = (/** @type {number} */ value) => bottom - ((value - scale[0]) / (scale[scale.length - 1] - scale[0])) * (bottom - top);
    plot.canvas.ariaLabel = `${values.value} by ${labels.value}, as ${kind.value}`;
    drawAxes(pen, scale, y);
    pen.fillStyle = pen.strokeStyle = colour("stage-0");
    pen.lineWidth = 2;
    const width = Math.min(80, Math.max(1, pitch() * 0.7));
    numbers.forEach((value, i) => {
      if (kind.value === "bars") return pen.fillRect(x(i) - width / 2, y(0), width, y(value) - y(0));
      pen.fillRect(x(i) - 1.5, y(value) - 1.5, 3, 3);
      if (Number.isFinite(numbers[i - 1])) pen.lineTo(x(i), y(value));
      else pen.moveTo(x(i), y(value));
    });
    pen.stroke();
  }

  return h("div", "stack", h("div", "row", labelled("Labels", labels), labelled("Values", values), labelled("Kind", kind)), plot.element,
    grid.more && h("p", "muted", `Of the first ${rows.length.toLocaleString()} rows`));
}
