// A job's attempts by worker. It is a canvas, because a job may have 100,000.
import { button } from "../lib/controls.js";
import { h, refresh, swatch } from "../lib/dom.js";
import { count, duration } from "../lib/format.js";
import { colour, Plot, timeStep } from "../lib/plot.js";

/** @typedef {import("./attempts.js").Span} Span */
/** @typedef {{worker: string, host: string, rows: Span[][], top: number}} Band one worker, with a row for each slot that it used */

const axis = 24;

// The attempts that stand out are drawn last, in this order, and never too thin to see.
const marks = new Map([["dropped", "handed back"], ["slow", "straggler"], ["backup", "backup"], ["bad", "failed or lost"]]);

/**
 * Whether a span may come after another in a row. The coordinator can hear of
 * an end a little after the start of the slot's next attempt.
 * @param {Span} span @param {Span} before @returns {boolean}
 */
const follows = (span, before) => before.to - span.from <= Math.min(250, (before.to - before.from) / 4);

/** @param {Span[]} spans @returns {Band[]} */
function arrange(spans) {
  /** @type {Map<string, Band>} */
  const bands = new Map();
  for (const span of [...spans].sort((a, b) => a.from - b.from)) {
    const band = bands.get(span.worker) ?? { worker: span.worker, host: span.host, rows: [], top: 0 };
    bands.set(span.worker, band);
    const row = band.rows.find((filled) => follows(span, filled[filled.length - 1]));
    if (row) row.push(span);
    else band.rows.push([span]);
  }
  const order = new Intl.Collator(undefined, { numeric: true }).compare;
  return [...bands.values()].sort((a, b) => order(a.host, b.host) || order(a.worker, b.worker));
}

export class Timeline {
  /** @type {Band[]} */
  bands = [];
  /** @type {[number, number]} */
  whole = [0, 1];
  /** @type {[number, number] | undefined} */
  zoom;
  rowHeight = 0;
  gap = 0;
  height = 0;

  /** @param {(stage: number) => string} stageName @param {AbortSignal} signal */
  constructor(stageName, signal) {
    this.stageName = stageName;
    this.plot = new Plot("No attempts", signal, () => this.draw(), (x, y) => this.describe(x, y), () => this.stops());
    this.legend = h("div", "row legend end");
    this.reset = button("Show all", "", () => {
      this.plot.canvas.focus();
      this.zoomTo(undefined);
    });
    this.reset.hidden = true;
    const heading = h("div", "row toolbar", h("h2", "", "Attempts by worker"), h("span", "legend", "Drag, or press + and −, to zoom"), this.reset, this.legend);
    this.element = h("section", { className: "card stack", hidden: true }, heading, this.plot.element);
    this.listenForDrags();
    this.plot.canvas.addEventListener("keydown", (event) => !event.ctrlKey && !event.metaKey && this.zoomBy({ "+": 0.5, "=": 0.5, "-": 2 }[event.key]));
  }

  /** Where the workers' names end. */
  get left() {
    return this.plot.width < 500 ? 80 : 150;
  }

  /** The middle of each attempt in sight, row by row. @returns {number[][]} */
  stops() {
    const [from, scale] = this.scale();
    const x = (/** @type {number} */ at) => Math.min(Math.max(this.left + (at - from) * scale, this.left), this.plot.width);
    return this.bands.flatMap((band) => band.rows.flatMap((row, i) => row
      .filter((span) => span.to >= from && x(span.from) < this.plot.width)
      .map((span) => [(x(span.from) + x(span.to)) / 2, band.top + (i + 0.5) * this.rowHeight])));
  }

  /** Zooms about the point last described. @param {number} [factor] of the time in sight */
  zoomBy(factor) {
    if (!factor) return;
    const [[from, to], at] = [this.zoom ?? this.whole, this.timeAt(Math.max(this.plot.x, this.left))];
    const [start, end] = [Math.max(this.whole[0], at - (at - from) * factor), Math.min(this.whole[1], at + (to - at) * factor)];
    this.zoomTo(end - start >= this.whole[1] - this.whole[0] ? undefined : [start, Math.max(end, start + 5)]);
  }

  /** @param {Span[]} spans @param {number} submitted where the axis starts, so that a wait shows too */
  show(spans, submitted) {
    this.element.hidden = !spans.length;
    this.bands = arrange(spans);
    this.whole = [submitted, submitted + 1];
    /** @type {Map<string, number>} */
    const kinds = new Map();
    for (const span of spans) {
      this.whole[0] = Math.min(this.whole[0], span.from);
      this.whole[1] = Math.max(this.whole[1], span.to);
      kinds.set(span.kind, (kinds.get(span.kind) ?? 0) + 1);
    }
    refresh(this.legend, ...[...marks].map(([kind, text]) => kinds.has(kind) && swatch(kind, `${text} (${count(kinds.get(kind) ?? 0)})`)));
    this.layOut();
    this.draw();
    this.plot.canvas.ariaLabel = `${spans.length} attempts on ${this.bands.length} workers`;
  }

  // Rows shrink as they multiply, to a fraction of a pixel on a big cluster.
  layOut() {
    const rows = this.bands.reduce((sum, band) => sum + band.rows.length, 0);
    const room = Math.min(1600, 320 + 2 * rows);
    this.gap = Math.min(12, room / 4 / this.bands.length);
    this.rowHeight = Math.min(18, room / rows);
    if (this.rowHeight > 2) this.rowHeight = Math.floor(this.rowHeight);
    this.height = axis;
    for (const band of this.bands) {
      band.top = this.height + this.gap / 2;
      this.height += band.rows.length * this.rowHeight + this.gap;
    }
  }

  /** @returns {[from: number, pixelsPerMs: number]} */
  scale() {
    const [from, to] = this.zoom ?? this.whole;
    return [from, Math.max(1, this.plot.width - this.left - 2) / (to - from)];
  }

  /** @param {number} x @returns {number} */
  timeAt(x) {
    const [from, scale] = this.scale();
    return from + (x - this.left) / scale;
  }

  draw() {
    const pen = this.plot.begin(Math.ceil(this.height));
    this.drawGrid(pen);
    pen.beginPath();
    pen.rect(this.left, 0, this.plot.width, this.height);
    pen.clip();
    const boxes = this.boxes();
    const thickness = this.rowHeight > 4 ? this.rowHeight - 2 : this.rowHeight;
    for (const kind of new Set([...[...boxes.keys()].filter((k) => !marks.has(k)), ...marks.keys()])) {
      pen.fillStyle = colour(kind);
      for (const [x, end, y] of boxes.get(kind) ?? []) {
        const width = end - x > 3 ? end - x - 1 : end - x;
        pen.fillRect(x, y, Math.max(width, marks.has(kind) ? 2 : 1), Math.max(thickness, marks.has(kind) ? 2 : 0));
      }
    }
  }

  /** The visible spans by kind. Those too thin to tell apart share a box. @returns {Map<string, number[][]>} */
  boxes() {
    const [from, scale] = this.scale();
    /** @type {Map<string, number[][]>} */
    const boxes = new Map();
    for (const band of this.bands) {
      band.rows.forEach((row, i) => {
        const y = band.top + i * this.rowHeight;
        for (const span of row) {
          const [x, end] = [Math.round(this.left + (span.from - from) * scale), Math.round(this.left + (span.to - from) * scale)];
          if (end < this.left || x > this.plot.width) continue;
          const list = boxes.get(span.kind) ?? [];
          const last = list.at(-1);
          if (!last) boxes.set(span.kind, list);
          if (last?.[2] === y && x <= last[1] && end - x < 2) last[1] = end;
          else list.push([x, end, y]);
        }
      });
    }
    return boxes;
  }

  /** @param {CanvasRenderingContext2D} pen */
  drawGrid(pen) {
    const [from, scale] = this.scale();
    const [line, muted, ink] = ["line", "muted", "ink"].map(colour);
    const step = timeStep(110 / scale);
    for (let at = Math.ceil((from - this.whole[0]) / step) * step; ; at += step) {
      const x = Math.round(this.left + (this.whole[0] + at - from) * scale);
      if (x >= this.plot.width) break;
      pen.fillStyle = line;
      pen.fillRect(x, 4, 1, this.height);
      pen.fillStyle = muted;
      const text = step < 1000 ? `${at / 1000} s` : at ? duration(at) : "0 s";
      if (x + 6 + pen.measureText(text).width < this.plot.width) pen.fillText(text, x + 6, 11);
    }
    const crowded = new Set(this.bands.filter((band, i) => band.host === this.bands[i + 1]?.host).map((band) => band.host));
    for (const band of this.bands) {
      const height = band.rows.length * this.rowHeight;
      if (height + this.gap < 12) continue;
      pen.fillStyle = line;
      pen.fillRect(0, Math.round(band.top - this.gap / 2 - 1), this.plot.width, 1);
      const shift = height + this.gap >= 36 ? 8 : 0;
      pen.fillStyle = ink;
      pen.fillText(shorten(shift || crowded.has(band.host) ? band.worker : band.host, this.left), 0, band.top + height / 2 - shift - 1, this.left - 10);
      pen.fillStyle = muted;
      if (shift) pen.fillText(`on ${shorten(band.host, this.left - 20)}`, 0, band.top + height / 2 + shift - 1, this.left - 10);
    }
  }

  /** @param {number} x @param {number} y @returns {string} */
  describe(x, y) {
    const band = this.bands.findLast(({ top }) => top <= y);
    if (!band) return "";
    if (x < this.left) return `${band.worker} on ${band.host}`;
    const [before, after] = [this.timeAt(x - 2), this.timeAt(x + 2)];
    const near = band.rows[Math.floor((y - band.top) / this.rowHeight)]?.filter((span) => span.to >= before && span.from <= after) ?? [];
    const span = near.find(({ kind }) => marks.has(kind)) ?? near[0];
    if (!span) return "";
    const what = `${span.backup ? "Backup " : ""}${span.outcome}, ${duration(span.to - span.from)}`;
    return [`${this.stageName(span.stage)}, task ${span.task}`, what, `${span.worker} on ${span.host}`, span.error].filter(Boolean).join("\n");
  }

  /** @param {[number, number] | undefined} range */
  zoomTo(range) {
    this.zoom = range;
    this.reset.hidden = !range;
    this.draw();
  }

  listenForDrags() {
    const { canvas, element } = this.plot;
    const brush = h("div", { className: "brush", hidden: true });
    element.append(brush);
    let start = 0;
    const ends = (/** @type {PointerEvent} */ event) => [start, event.offsetX].map((x) => Math.min(Math.max(x, this.left), this.plot.width)).sort((a, b) => a - b);
    const stretch = (/** @type {PointerEvent} */ event) => {
      const [a, b] = ends(event);
      Object.assign(brush.style, { left: `${a}px`, width: `${b - a}px` });
    };
    canvas.addEventListener("pointermove", stretch);
    canvas.onpointerdown = (event) => {
      canvas.setPointerCapture(event.pointerId);
      start = event.offsetX;
      brush.hidden = false;
      stretch(event);
    };
    canvas.onpointercancel = () => (brush.hidden = true);
    canvas.onpointerup = (event) => {
      const [a, b] = ends(event);
      if (!brush.hidden && b - a > 5) this.zoomTo([this.timeAt(a), Math.max(this.timeAt(b), this.timeAt(a) + 5)]);
      brush.hidden = true;
    };
    canvas.ondblclick = () => this.zoomTo(undefined);
  }
}

/** @param {string} name @param {number} room in pixels @returns {string} */
function shorten(name, room) {
  const half = Math.floor(room / 15);
  return name.length > 2 * half + 2 ? `${name.slice(0, half)}…${name.slice(-half)}` : name;
}
