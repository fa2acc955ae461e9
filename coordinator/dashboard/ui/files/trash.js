import { get } from "../lib/api.js";
import { button, rowButton } from "../lib/controls.js";
import { fill, h, heading, link, notice, refresh, table } from "../lib/dom.js";
import { bytes, count, date } from "../lib/format.js";
import { Pager } from "../lib/pager.js";
import { fileAddress } from "../lib/place.js";
import { may } from "../lib/rights.js";
import { repeat } from "../lib/status.js";
import { mayChange, remove, restore } from "./change.js";

/** @typedef {import("../lib/types.js").Removal} Removal */

/** @type {import("../lib/types.js").View} */
export async function trash(page, _, signal) {
  const outcome = h("div", "stack");
  const restored = (/** @type {string} */ location) => {
    fill(outcome, notice("succeeded", h("p", "", "Restored ", link(fileAddress(location), location))));
    return list.load();
  };
  const row = (/** @type {Removal} */ r) => {
    const name = `${r.path}, in ${r.in_trash.split("/")[4]}`;
    return [
      link(fileAddress(r.in_trash), r.path), count(r.files), bytes(r.size), date(r.removed),
      mayChange(r.in_trash) && h("div", "row actions",
        rowButton("Restore", name, () => restore(r.in_trash, restored)), rowButton("Delete", name, () => remove(r.in_trash, () => list.load()))),
    ];
  };
  const empty = button("Empty the trash", { hidden: true }, () => remove("dfs:///.trash", () => list.load()));
  /** @type {Pager<import("../lib/types.js").List<Removal>>} */
  const list = new Pager("after", (after) => get("/v1/trash", signal, { after, limit: 50 }), (body, { items }) => {
    empty.hidden = !items.length || !may.administer();
    refresh(body, table(["Was", ">Files", ">Size", ">Removed", ""], items.map(row), "The trash is empty."));
  }, h("p", "muted", "What is removed or replaced stays here for a day."));
  fill(page, heading("Trash", link(fileAddress(""), "Files", "button"), empty), outcome, h("section", "card", list.element));
  await repeat(3000, signal, () => list.load());
}
