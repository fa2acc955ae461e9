import { h, swatch } from "../lib/dom.js";
import { count } from "../lib/format.js";
import { colour, Plot, roundUp, timeStep } from "../lib/plot.js";

/** @typedef {import("../lib/types.js").Sample} Sample */
/** @typedef {{key: keyof Sample, colour: string}} Series */

const [left, height, top, bottom] = [52, 190, 8, 166];

/** A chart of some of the load's figures over time. */
export class Chart {
  /** @type {Sample[]} */
  samples = [];
  from = 0;
  span = 1;

  /** @param {string} title @param {Series[]} series @param {AbortSignal} signal */
  constructor(title, series, signal) {
    this.series = series;
    this.plot = new Plot(`${title} over time`, signal, () => this.draw(), (x) => this.describe(x), () => this.samples.map((s) => [this.x(s.at), bottom]));
    const legend = h("div", "row legend end", ...series.map((s) => swatch(s.colour, s.key)));
    this.element = h("section", "card stack", h("div", "row", h("h2", "", title), legend), this.plot.element);
  }

  /** @param {Sample[]} samples @param {number} span the milliseconds to show, up to the last sample */
  show(samples, span) {
    const last = samples.at(-1)?.at ?? Date.now();
    this.span = Math.max(60e3, Math.min(span, last - (samples[0]?.at ?? last))); // a young server has less to show
    this.from = last - this.span;
    this.samples = samples.filter((sample) => sample.at >= this.from);
    this.draw();
  }

  /** @param {number} at @returns {number} */
  x(at) {
    return left + ((at - this.from) / this.span) * (this.plot.width - left);
  }

  draw() {
    const pen = this.plot.begin(height);
    const most = Math.max(1, ...this.samples.flatMap((sample) => this.series.map((s) => sample[s.key])));
    const step = roundUp(most / 4);
    const ceiling = Math.ceil(most / step) * step;
    const y = (/** @type {number} */ value) => bottom - (value / ceiling) * (bottom - top);
    this.drawAxes(pen, ceiling, step, y);
    if (!this.samples.length) return;
    for (const s of this.series) {
      pen.beginPath();
      for (const sample of this.samples) pen.lineTo(this.x(sample.at), y(sample[s.key]));
      pen.strokeStyle = pen.fillStyle = colour(s.colour);
      pen.lineWidth = 1.75;
      pen.lineJoin = "round";
      pen.stroke();
      pen.lineTo(this.plot.width, bottom);
      pen.lineTo(this.x(this.samples[0].at), bottom);
      pen.globalAlpha = 0.12;
      pen.fill();
      pen.globalAlpha = 1;
    }
  }

  /** @param {CanvasRenderingContext2D} pen @param {number} ceiling @param {number} step @param {(value: number) => number} y */
  drawAxes(pen, ceiling, step, y) {
    pen.textAlign = "right";
    for (let value = 0; value <= ceiling; value += step) {
      pen.fillStyle = colour("line");
      pen.fillRect(left, Math.round(y(value)), this.plot.width, 1);
      pen.fillStyle = colour("muted");
      pen.fillText(count(value), left - 8, y(value), left - 8);
    }
    pen.textAlign = "center";
    const every = Math.max(60e3, timeStep(this.span / 6));
    for (let at = Math.ceil(this.from / every) * every; this.x(at) < this.plot.width - 28 && at < this.from + this.span; at += every) {
      pen.fillText(new Date(at).toLocaleTimeString(undefined, { timeStyle: "short" }), this.x(at), bottom + 15);
    }
  }

  /** @param {number} x @returns {string} */
  describe(x) {
    const sample = this.samples.find((s) => this.x(s.at) >= x - 1);
    if (!sample) return "";
    return [new Date(sample.at).toLocaleTimeString(), ...this.series.map((s) => `${s.key}: ${count(sample[s.key])}`)].join("\n");
  }
}
