// @ts-check
// Every page is built from these. A string always becomes a text node, so a
// name or a log cannot become markup.
import { get, trouble } from "./api.js";

/** @typedef {Node | string | false | undefined} Child */

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {string | Partial<HTMLElementTagNameMap[Tag]>} properties or just the classes
 * @param {...Child} children
 * @returns {HTMLElementTagNameMap[Tag]}
 */
export function h(tag, properties, ...children) {
  const element = Object.assign(document.createElement(tag), typeof properties === "string" ? { className: properties } : properties);
  fill(element, ...children);
  return element;
}

/** @param {Element} element @param {...Child} children */
export function fill(element, ...children) {
  element.replaceChildren(.../** @type {(Node | string)[]} */ (children.filter(Boolean)));
}

/**
 * Fills an element only if that changes it, so that a refresh does not take
 * away a selection, the scroll position or the link under the pointer.
 * @param {Element} element
 * @param {...Child} children
 */
export function refresh(element, ...children) {
  patch(element, h("div", "", ...children));
}

/** @param {Node} shown @param {Node} next */
function patch(shown, next) {
  const [olds, news] = [[...shown.childNodes], [...next.childNodes]];
  olds.slice(news.length).forEach((node) => node.remove());
  news.forEach((node, i) => {
    const old = olds[i];
    if (!old) shown.appendChild(node);
    else if (old.isEqualNode(node)) return;
    else if (old.nodeName !== "BUTTON" && old.cloneNode().isEqualNode(node.cloneNode())) patch(old, node);
    else old.replaceWith(node);
  });
}

/** @param {string} title @param {...Child} children @returns {HTMLElement} */
export const card = (title, ...children) => h("section", "card stack", h("h2", "", title), ...children);

/** @param {string} state @returns {HTMLElement} */
export const pill = (state) => h("span", `pill ${state}`, state);

/** @param {string} tone @param {string} text @returns {HTMLElement} */
export const notice = (tone, text) => h("p", { className: `notice ${tone}`, role: "status" }, text);

/** @param {number} value from 0 to 1 @param {string} tone @returns {HTMLElement} */
export const bar = (value, tone) => h("progress", { value, className: tone });

/** @param {string} colour a name from the palette @param {string} text @returns {HTMLElement} */
export function swatch(colour, text) {
  const element = h("span", "swatch", text);
  element.style.setProperty("--colour", `var(--${colour})`);
  return element;
}

/** @param {...[label: string, value: string, note?: string]} items @returns {HTMLElement} */
export function figures(...items) {
  return h("dl", "figures", ...items.map(([label, value, note]) => h("div", "", h("dt", "", label), h("dd", "", h("b", "", value), note))));
}

/**
 * @param {string[]} headings one that begins with ">" is a column of numbers
 * @param {Child[][]} rows
 * @param {string} empty what to say instead when there are no rows
 * @returns {HTMLElement}
 */
export function table(headings, rows, empty) {
  if (!rows.length) return h("p", "empty", empty);
  const kinds = headings.map((heading) => (heading.startsWith(">") ? "number" : ""));
  const body = h("tbody", "");
  for (const row of rows) body.append(h("tr", "", ...row.map((cell, i) => h("td", kinds[i], cell))));
  const head = h("tr", "", ...headings.map((heading, i) => h("th", kinds[i], heading.replace(">", ""))));
  return h("div", "scroll", h("table", "", h("thead", "", head), body));
}

/** @param {string} text @param {string} className @param {() => unknown} action @returns {HTMLButtonElement} */
export function button(text, className, action) {
  const element = h("button", { className, type: "button" }, text);
  element.onclick = async () => {
    element.disabled = true;
    try {
      await action();
    } catch (error) {
      trouble(error);
    }
    element.disabled = false;
  };
  return element;
}

/**
 * Shows a list of the API one page at a time.
 * @param {string} path
 * @param {number} limit
 * @param {AbortSignal} signal
 * @param {(items: any[]) => Child[]} render
 * @returns {{element: HTMLElement, load: () => Promise<void>}} load fetches the current page again
 */
export function pages(path, limit, signal, render) {
  const cursors = [""];
  let next = "";
  const body = h("div", "stack");
  const back = button("Previous", "", () => (cursors.pop(), load()));
  const forth = button("Next", "", () => (cursors.push(next), load()));
  const controls = h("div", { className: "row", hidden: true }, back, forth);
  async function load() {
    const after = cursors[cursors.length - 1];
    const page = await get(path, signal, { after, limit: String(limit) });
    if (after !== cursors[cursors.length - 1]) return;
    next = page.next;
    refresh(body, ...render(page.items ?? []));
    back.hidden = cursors.length === 1;
    forth.hidden = !next;
    controls.hidden = back.hidden && forth.hidden;
  }
  return { element: h("div", "stack", body, controls), load };
}
