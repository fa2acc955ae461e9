// What changes names: making a folder, renaming, removing and restoring.
import { escapePath, pathOf, refusedWith, search, send } from "../lib/api.js";
import { ask, labelled } from "../lib/controls.js";
import { h } from "../lib/dom.js";
import { may, untrashed } from "../lib/rights.js";

/** @param {string} location @returns {boolean} */
export const inTrash = (location) => /^dfs:\/\/\/\.trash(\/|$)/.test(location);

/** Drover's own files are left to the commands that keep them. @param {string} location @returns {boolean} */
export const mayChange = (location) => may.write(location) && !/^dfs:\/\/\/(\.drover(\/|$)|\.trash\/?$|$)/.test(untrashed(location));

/** Where something in the trash was; for a whole bin, the root. @param {string} location @returns {string} */
const origin = (location) => location.replace(/^dfs:\/\/\/\.trash\/[^/]+\/?/, "dfs:///");

/** Refuses the names that a browser would resolve. @param {string} typed @returns {string} a path with no slash at either end */
export function typedPath(typed) {
  const names = pathOf(typed).split("/").filter(Boolean);
  if (names.some((name) => name === "." || name === "..")) throw new Error("A path cannot hold . or .. as a name.");
  return names.join("/");
}

/** @param {string} folder @param {(location: string) => unknown} done */
export function makeFolder(folder, done) {
  const name = h("input", { name: "name", required: true, spellcheck: false });
  ask("New folder", "Make", [labelled("Name", name)], async () => {
    const made = await send("PUT", `/v1/files/${escapePath(typedPath(`${folder}/${name.value}`))}/`);
    await done(made.path);
  });
}

/** @param {string} from @param {(location: string) => unknown} done @param {string} [why] it is asked */
export function rename(from, done, why) {
  const [verb, before] = inTrash(from) ? ["Restore", origin(from)] : ["Rename", from];
  const [to, overwrite] = [h("input", { name: "to", value: before, required: true, spellcheck: false }), h("input", { type: "checkbox", name: "overwrite" })];
  const content = [why && h("p", "bad", why), labelled("New path", to), labelled("Replace", overwrite, "Different files that are there go to the trash.")];
  ask(`${verb} ${before}`, verb, content, async () => {
    const path = typedPath(to.value);
    await send("POST", "/v1/move", { from, to: `/${path}`, overwrite: overwrite.checked });
    await done(`dfs:///${path}`);
  });
  to.setSelectionRange(before.lastIndexOf("/") + 1, before.length);
}

/** @param {string} from in the trash @param {(location: string) => unknown} done */
export async function restore(from, done) {
  try {
    await send("POST", "/v1/move", { from, to: origin(from) });
  } catch (error) {
    if (!refusedWith(error, 409)) throw error;
    return rename(from, done, /** @type {Error} */ (error).message);
  }
  await done(origin(from));
}

/** @param {string} location @param {() => unknown} done */
export function remove(location, done) {
  const final = inTrash(location);
  const effect = final ? "It cannot be brought back." : "It goes to the trash, from where it can be restored for a day.";
  ask(final ? `Delete ${location} for good?` : `Remove ${location}?`, final ? "Delete" : "Remove", [h("p", "", effect)], async () => {
    await send("DELETE", `/v1/files/${escapePath(pathOf(location))}${search({ recursive: true })}`);
    await done();
  });
}
