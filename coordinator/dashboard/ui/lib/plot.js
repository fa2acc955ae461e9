// What the timeline and the charts share.
import { h } from "./dom.js";

export class Plot {
  canvas = h("canvas", { role: "img", tabIndex: 0, ariaDescription: "The arrow keys, Home and End go through the points." });
  tip = h("div", { className: "tip", role: "status", hidden: true });
  mark = h("div", { className: "mark", hidden: true });
  element = h("div", "plot", this.canvas, this.mark, this.tip);
  width = 0;
  /** The point that was last described. */
  x = 0;
  #stop = -1;

  /**
   * @param {string} label
   * @param {AbortSignal} signal
   * @param {() => void} draw called when the size or the colours change
   * @param {(x: number, y: number) => string} describe gives the tip for a point
   * @param {() => number[][]} stops gives the points, each an x and a y, that the keyboard goes through
   */
  constructor(label, signal, draw, describe, stops) {
    this.describe = describe;
    this.canvas.ariaLabel = label;
    const observer = new ResizeObserver(() => this.element.clientWidth !== this.width && requestAnimationFrame(draw));
    observer.observe(this.element);
    signal.addEventListener("abort", () => observer.disconnect());
    matchMedia("(prefers-color-scheme: dark)").addEventListener("change", draw, { signal });
    this.canvas.onpointerleave = this.canvas.onblur = () => (this.tip.hidden = this.mark.hidden = true);
    this.canvas.onpointermove = (event) => this.point(event.offsetX, event.offsetY, false);
    this.canvas.addEventListener("keydown", (event) => {
      const step = { ArrowLeft: -1, ArrowRight: 1, ArrowUp: -10, ArrowDown: 10, Home: -Infinity, End: Infinity }[event.key];
      const points = step && !event.altKey ? stops() : [];
      if (!step || !points.length) return;
      event.preventDefault();
      this.#stop = Math.max(0, Math.min(points.length - 1, this.#stop + step));
      this.point(points[this.#stop][0], points[this.#stop][1], true);
    });
  }

  /** @param {number} x @param {number} y @param {boolean} marked there is no pointer to show the place */
  point(x, y, marked) {
    this.x = x;
    this.tip.textContent = this.describe(x, y);
    this.tip.hidden = !this.tip.textContent;
    this.mark.hidden = !marked;
    const top = y + 16 + this.tip.offsetHeight > this.canvas.offsetHeight ? y - 12 - this.tip.offsetHeight : y + 16;
    Object.assign(this.tip.style, { left: `${Math.max(0, Math.min(x + 14, this.width - this.tip.offsetWidth))}px`, top: `${top}px` });
    Object.assign(this.mark.style, { left: `${x}px`, top: `${y}px` });
  }

  /** Clears the canvas for drawing in CSS pixels. @param {number} height @returns {CanvasRenderingContext2D} */
  begin(height) {
    if (this.width !== this.element.clientWidth) this.tip.hidden = this.mark.hidden = true;
    this.width = this.element.clientWidth;
    this.canvas.width = Math.round(this.width * devicePixelRatio);
    this.canvas.height = Math.round(height * devicePixelRatio);
    this.canvas.style.height = `${height}px`;
    const pen = /** @type {CanvasRenderingContext2D} */ (this.canvas.getContext("2d"));
    pen.scale(devicePixelRatio, devicePixelRatio);
    pen.font = `11.5px ${getComputedStyle(document.body).fontFamily}`;
    pen.textBaseline = "middle";
    return pen;
  }
}

/** @param {string} name from the palette @returns {string} */
export const colour = (name) => getComputedStyle(document.body).getPropertyValue(`--${name}`);

/** The least of 1, 2, 5, 10, 20 and so on that is at least n. @param {number} n @returns {number} */
export function roundUp(n) {
  const unit = 10 ** Math.floor(Math.log10(Math.max(n, 1)));
  return unit * ([1, 2, 5].find((factor) => factor * unit >= n) ?? 10);
}

/** A round time of at least ms, between the marks of an axis. @param {number} ms @returns {number} */
export function timeStep(ms) {
  const unit = [3600e3, 60e3, 1000].find((size) => ms > size / 2) ?? 1;
  return unit * (unit < 3600e3 && unit > 1 && ms / unit > 20 ? 30 : roundUp(ms / unit));
}
