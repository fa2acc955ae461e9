// Every page is built from these. A string always becomes a text node, so a
// name or a log cannot become markup.

/** @typedef {Node | string | false | null | undefined} Child */

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {string | Partial<HTMLElementTagNameMap[Tag]>} properties or just the classes
 * @param {...Child} children
 * @returns {HTMLElementTagNameMap[Tag]}
 */
export function h(tag, properties, ...children) {
  const given = typeof properties === "string" ? { className: properties || undefined } : properties;
  const element = Object.assign(document.createElement(tag), Object.fromEntries(Object.entries(given).filter(([, value]) => value !== undefined)));
  fill(element, ...children);
  return element;
}

/** @param {Element} element @param {...Child} children */
export function fill(element, ...children) {
  element.replaceChildren(.../** @type {(Node | string)[]} */ (children.filter(Boolean)));
}

/**
 * Fills an element by changing only what differs, so that a refresh does not take
 * away the focus, a selection, the scroll position or the link under the pointer.
 * @param {HTMLElement} element
 * @param {...Child} children
 */
export function refresh(element, ...children) {
  const focused = element.contains(document.activeElement);
  patch(element, h("div", "", ...children));
  if (focused && !element.contains(document.activeElement)) focus(element);
}

/** Has Tab go on from an element that is no control. @param {HTMLElement} element */
export function focus(element) {
  element.tabIndex = -1;
  element.focus({ preventScroll: true });
}

/** @param {Node} shown @param {Node} next */
function patch(shown, next) {
  const [olds, news] = [[...shown.childNodes], [...next.childNodes]];
  olds.slice(news.length).forEach((node) => node.remove());
  news.forEach((node, i) => {
    const old = olds[i];
    if (!old) shown.appendChild(node);
    else if (old.isEqualNode(node)) return; // so a button's label must name what it acts on
    else if (old instanceof Element && node instanceof Element && alike(old, node)) patch(withAttributes(old, node), node);
    else old.replaceWith(node);
  });
}

/** A control that does something else is another control. @param {Element} old @param {Element} next @returns {boolean} */
function alike(old, next) {
  const same = (/** @type {string} */ name) => old.getAttribute(name) === next.getAttribute(name);
  return old.nodeName === next.nodeName && same("style") && same("href") && (old.nodeName !== "BUTTON" || (same("aria-label") && old.textContent === next.textContent));
}

/** @param {Element} old @param {Element} next @returns {Element} */
function withAttributes(old, next) {
  for (const name of old.getAttributeNames()) if (!next.hasAttribute(name) && name !== "open") old.removeAttribute(name);
  for (const { name, value } of next.attributes) if (old.getAttribute(name) !== value) old.setAttribute(name, value);
  return old;
}

/** @param {Child} title @param {...Child} actions @returns {HTMLElement} */
export const heading = (title, ...actions) => h("div", "row", h("h1", "", title), h("div", "row actions", ...actions));

/** @param {string} title @param {...Child} children @returns {HTMLElement} */
export const card = (title, ...children) => h("section", "card stack", h("h2", "", title), ...children);

/** @param {string} title @param {boolean} open @param {...Child} children @returns {HTMLDetailsElement} */
export const folded = (title, open, ...children) => h("details", { open }, h("summary", "", title), h("div", "stack", ...children));

/** @param {string} href @param {string} text @param {string} [className] @returns {HTMLAnchorElement} */
export const link = (href, text, className) => h("a", { href, className }, text);

/** @param {string} state @param {string} [text] @returns {HTMLElement} */
export const pill = (state, text = state) => h("span", `pill ${state}`, text);

/** @param {string} tone @param {...Child} children @returns {HTMLElement} */
export const notice = (tone, ...children) => h("div", { className: `notice ${tone}`, role: "status" }, ...children);

/** Text as it is, which the keyboard can scroll. @param {string} text @param {string} [className] @returns {HTMLElement} */
export const verbatim = (text, className) => h("pre", { tabIndex: 0, className }, text);

/** @param {number} value from 0 to 1 @param {string} tone @returns {HTMLElement} */
export const bar = (value, tone) => h("progress", { value, className: tone, ariaLabel: "Progress" });

/** @param {string} colour a name from the palette @param {string} text @returns {HTMLElement} */
export function swatch(colour, text) {
  const element = h("span", "swatch", text);
  element.style.setProperty("--colour", `var(--${colour})`);
  return element;
}

/** @param {...([label: string, value: string, note?: string] | false)} items @returns {HTMLElement} */
export function figures(...items) {
  return h("dl", "figures", ...items.map((item) => item && h("div", "", h("dt", "", item[0]), h("dd", "", h("b", "", item[1]), item[2]))));
}

/**
 * A list of things. On a narrow screen each row is a block, with its first cell for a title.
 * @param {string[]} headings one that begins with ">" is a column of numbers
 * @param {Child[][]} rows
 * @param {string} empty what to say instead when there are no rows
 * @returns {HTMLElement}
 */
export function table(headings, rows, empty) {
  if (!rows.length) return h("p", "empty", empty);
  const kinds = headings.map((text) => (text.startsWith(">") ? "number" : ""));
  const labels = headings.map((text) => text.replace(/^>/, ""));
  const body = h("tbody", "");
  for (const row of rows) {
    const cells = row.map((cell, i) => h("td", kinds[i], cell));
    cells.forEach((cell, i) => (cell.dataset.label = labels[i]));
    body.append(h("tr", "", ...cells));
  }
  const head = h("tr", "", ...labels.map((label, i) => h("th", kinds[i], label)));
  return h("div", "scroll", h("table", headings.length > 2 ? "list" : "", h("thead", "", head), body));
}
