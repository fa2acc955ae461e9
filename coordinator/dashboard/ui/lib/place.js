// The address says what is shown, as #/VIEW/ARGUMENT?QUERY, so that Back and a reload return to it.
import { escapePath, pathOf, search } from "./api.js";

/** @param {string} view @param {string} [argument] @param {import("./api.js").Query} [query] @returns {string} */
export const address = (view, argument = "", query = {}) => `#/${view}${argument && "/"}${escapePath(argument)}${search(query)}`;

/** @param {string} location on dfs://, or its path @param {import("./api.js").Query} [query] @returns {string} */
export const fileAddress = (location, query) => address("files", pathOf(location), query);

/** @returns {[path: string, query: string]} */
export function here() {
  const [path, ...query] = location.hash.split("?");
  return [path || "#/jobs", query.join("?")];
}

/** @returns {URLSearchParams} */
export const asked = () => new URLSearchParams(here()[1]);

/**
 * Changes the address's query, and leaves the page to its view.
 * @param {Record<string, string | string[]>} changes
 * @param {"pushState" | "replaceState"} how Back stops at what is pushed
 */
export function note(changes, how) {
  const query = asked();
  for (const [name, values] of Object.entries(changes)) {
    query.delete(name);
    for (const value of [values].flat()) if (value) query.append(name, value);
  }
  history[how](null, "", here()[0] + (query.size ? `?${query}` : ""));
}

/** Goes to an address, or shows it anew. @param {string} [to] */
export function go(to = location.hash) {
  if (to === location.hash) dispatchEvent(new Event("hashchange"));
  else location.hash = to;
}

// A list arrives too late for the browser to scroll back to where it was.
history.scrollRestoration = "manual";
addEventListener("click", () => history.replaceState({ top: scrollY }, ""), { capture: true });

export function scrollBack() {
  if (history.state?.top) scrollTo(0, history.state.top);
}
