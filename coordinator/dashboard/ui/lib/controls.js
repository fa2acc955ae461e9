// Buttons and dialogs, which say why what they do has failed.
import { explain } from "./api.js";
import { fill, h, notice } from "./dom.js";

/** Shows why an action failed, until it is dismissed or the page is left. @param {unknown} [error] */
export function complain(error) {
  const place = document.getElementById("failure");
  if (place) fill(place, !!error && notice("failed", h("p", "", explain(error)), button("Dismiss", "", () => complain())));
}

/**
 * A button that takes no press while its action runs, nor the second half of a double click, which may have been
 * meant for what was in its place. It is never disabled as such, which would take the focus away.
 * @param {string} text
 * @param {string | Partial<HTMLButtonElement>} properties or just the classes
 * @param {() => unknown} action
 * @returns {HTMLButtonElement}
 */
export function button(text, properties, action) {
  const element = h("button", { type: "button", ...(typeof properties === "string" ? { className: properties } : properties) }, text);
  let busy = false;
  element.onclick = async (event) => {
    if (busy || element.ariaDisabled === "true" || (event.detail > 1 && !element.matches(".repeats"))) return;
    busy = true;
    element.ariaBusy = "true";
    complain();
    try {
      await action();
    } catch (error) {
      if (!(error instanceof DOMException && error.name === "AbortError")) complain(error);
    }
    busy = false;
    element.ariaBusy = null;
  };
  return element;
}

/** A button in a row of a list. @param {string} verb @param {string} object @param {() => unknown} action @returns {HTMLButtonElement} */
export const rowButton = (verb, object, action) => button(verb, { className: "quiet small", ariaLabel: `${verb} ${object}` }, action);

/**
 * Asks before an action, and stays open if that fails.
 * @param {string} title
 * @param {string} verb on the button that does it
 * @param {import("./dom.js").Child[]} content
 * @param {() => unknown} action
 */
export function ask(title, verb, content, action) {
  const outcome = h("div", { className: "stack", role: "alert" });
  const confirm = h("button", "primary", verb);
  const dialog = h("dialog", { className: "card", ariaLabel: title });
  const form = h("form", "stack", h("h2", "", title), ...content, outcome, h("div", "row actions", button("Close", "", () => dialog.close()), confirm));
  dialog.append(form);
  dialog.onclose = () => dialog.remove();
  form.onsubmit = async (event) => {
    event.preventDefault();
    if (confirm.ariaBusy) return;
    confirm.ariaBusy = "true";
    try {
      await action();
      dialog.close();
    } catch (error) {
      if (dialog.open) fill(outcome, notice("failed", explain(error)));
      else complain(error);
    }
    confirm.ariaBusy = null;
  };
  document.querySelector("main")?.append(dialog);
  dialog.showModal();
}

/**
 * Buttons that choose what a body shows.
 * @param {Record<string, () => HTMLElement | Promise<HTMLElement>>} views by name
 * @returns {Promise<[buttons: HTMLElement, body: HTMLElement]>} with the first one shown
 */
export async function tabs(views) {
  const body = h("div", "stack", await Object.values(views)[0]());
  const buttons = Object.entries(views).map(([name, view], i) => button(name, { ariaPressed: String(i === 0) }, async () => {
    fill(body, await view());
    buttons.forEach((other, j) => (other.ariaPressed = String(i === j)));
  }));
  return [h("div", "tabs", ...buttons), body];
}

/** @param {string} label @param {string[]} choices @param {() => unknown} onchange @returns {HTMLSelectElement} */
export const select = (label, choices, onchange) => h("select", { ariaLabel: label, onchange }, ...choices.map((choice) => new Option(choice, choice)));

/** @param {string} label @param {HTMLElement} control @param {string} [help] @returns {HTMLElement} */
export function labelled(label, control, help) {
  const hint = help && h("small", "", help);
  return control.matches("[type=checkbox]") ? h("label", "check", control, h("span", "", label, hint && " ", hint)) : h("label", "", label, control, hint);
}
