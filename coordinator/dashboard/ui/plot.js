// @ts-check
// What the timeline and the charts share.
import { h } from "./dom.js";

export class Plot {
  canvas = h("canvas", { role: "img" });
  tip = h("div", { className: "tip", hidden: true });
  element = h("div", "plot", this.canvas, this.tip);
  width = 0;

  /**
   * @param {string} label
   * @param {AbortSignal} signal
   * @param {() => void} draw called when the size or the colours change
   * @param {(x: number, y: number) => string} describe gives the tip for a point
   */
  constructor(label, signal, draw, describe) {
    this.canvas.ariaLabel = label;
    const observer = new ResizeObserver(() => this.element.clientWidth !== this.width && requestAnimationFrame(draw));
    observer.observe(this.element);
    signal.addEventListener("abort", () => observer.disconnect());
    matchMedia("(prefers-color-scheme: dark)").addEventListener("change", draw, { signal });
    this.canvas.onpointerleave = () => (this.tip.hidden = true);
    this.canvas.onpointermove = ({ offsetX: x, offsetY: y }) => {
      this.tip.textContent = describe(x, y);
      this.tip.hidden = !this.tip.textContent;
      this.tip.style.left = `${Math.max(0, Math.min(x + 14, this.width - this.tip.offsetWidth))}px`;
      this.tip.style.top = `${y + 16}px`;
    };
  }

  /** Clears the canvas for drawing in CSS pixels. @param {number} height @returns {CanvasRenderingContext2D} */
  begin(height) {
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
