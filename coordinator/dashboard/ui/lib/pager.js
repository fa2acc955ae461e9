import { button, complain } from "./controls.js";
import { h } from "./dom.js";
import { asked, note, scrollBack } from "./place.js";

/**
 * Shows a list of the API one page at a time. The cursors that lead to the page are in the address.
 * @template {{next?: string}} Page
 */
export class Pager {
  body = h("div", "stack");
  #next = "";
  #loads = 0;
  #shown = 0;

  /**
   * @param {string} key names the cursors in the address
   * @param {(after: string) => Promise<Page>} fetch
   * @param {(body: HTMLElement, page: Page) => void} draw
   * @param {...import("./dom.js").Child} tools go beside the buttons
   */
  constructor(key, fetch, draw, ...tools) {
    this.key = key;
    this.fetch = fetch;
    this.draw = draw;
    this.back = button("Previous", "repeats", () => this.#turn(this.cursors.slice(0, -1)));
    this.forth = button("Next", "repeats", () => this.#turn([...this.cursors, this.#next]));
    this.number = h("span", "muted page");
    this.controls = h("div", { className: "row actions pager", hidden: true }, this.number, this.back, this.forth);
    this.element = h("div", "stack", h("div", "row tools", ...tools, this.controls), this.body);
  }

  get cursors() {
    return asked().getAll(this.key);
  }

  /** Fetches the present page again. */
  async load() {
    const [cursors, load] = [this.cursors, ++this.#loads];
    const page = await this.fetch(cursors.at(-1) ?? "");
    if (load < this.#shown || String(cursors) !== String(this.cursors)) return;
    this.#next = page.next ?? "";
    this.draw(this.body, page);
    this.number.textContent = `Page ${cursors.length + 1}`;
    this.back.ariaDisabled = String(!cursors.length);
    this.forth.ariaDisabled = String(!this.#next);
    this.controls.hidden = !cursors.length && !this.#next;
    if (!this.#shown) scrollBack();
    this.#shown = load;
  }

  /** @param {string[]} cursors */
  async #turn(cursors) {
    note({ [this.key]: cursors }, "pushState");
    this.#next = "";
    this.forth.ariaDisabled = "true";
    // A short page must not shrink the document, and so move the buttons.
    this.body.style.minHeight = `min(100vh, ${this.body.offsetHeight}px)`;
    await this.load();
    if (this.element.getBoundingClientRect().top < 0) this.element.scrollIntoView();
  }

  /**
   * Makes controls filter the list. Each keeps its value in the address, under its name.
   * @param {...(HTMLInputElement | HTMLSelectElement)} controls
   */
  filterBy(...controls) {
    for (const control of controls) {
      const box = control instanceof HTMLInputElement && control.type === "checkbox" && control;
      if (box) box.checked = asked().has(box.name);
      else control.value = asked().get(control.name) ?? "";
      let timer = 0;
      control.oninput = () => {
        const typing = control.type === "search";
        note({ [control.name]: box ? (box.checked ? "true" : "") : control.value, [this.key]: [] }, typing && asked().has(control.name) ? "replaceState" : "pushState");
        clearTimeout(timer);
        timer = setTimeout(() => this.load().catch((error) => control.isConnected && complain(error)), typing ? 150 : 0);
      };
    }
  }
}

/** @param {string} name @param {string} label @returns {HTMLInputElement} */
export const searchBox = (name, label) => h("input", { type: "search", name, ariaLabel: label, placeholder: label, spellcheck: false });
