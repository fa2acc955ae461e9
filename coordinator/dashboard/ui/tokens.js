import { get, send } from "./lib/api.js";
import { ask, button, rowButton } from "./lib/controls.js";
import { fill, h, heading, notice, pill, refresh, table } from "./lib/dom.js";
import { field } from "./lib/fields.js";
import { date } from "./lib/format.js";
import { repeat } from "./lib/status.js";

/** @typedef {import("./lib/types.js").Token} Token */

/** @type {import("./lib/types.js").Option[]} */
const grants = [
  { name: "name", type: "string", required: true, help: "The owner of its jobs." },
  { name: "read", type: "repeated", help: "dfs:///FOLDER, s3://BUCKET/PREFIX, table://NAME, or table:// for all." },
  { name: "write", type: "repeated", help: "Likewise. It may read these too." },
  { name: "expires", type: "string", help: "Such as 12h or 90d. By default it lasts until it is revoked." },
  { name: "code", type: "bool", help: "It may run commands and Go functions, which can reach all that a worker can." },
  { name: "replace", type: "bool", help: "End the token that has this name, without a gap for its jobs." },
];

/** @type {import("./lib/types.js").View} */
export async function tokens(page, _, signal) {
  const [outcome, list] = [h("div", "stack"), h("section", "card")];

  function create() {
    /** @type {import("./lib/types.js").Fields} */
    const grant = { name: "" };
    ask("New token", "Make", grants.map((option) => field(option, grant)), async () => {
      /** @type {Token} */
      const made = await send("POST", "/v1/tokens", grant);
      const secret = h("input", { name: "token", className: "secret", ariaLabel: "The token", value: made.token, readOnly: true, onfocus: () => secret.select() });
      fill(outcome, notice("succeeded", h("div", "stack", h("p", "", `This is the token of ${made.name}. Copy it now: it is not shown again.`), secret)));
      await load();
    });
  }

  /** @param {Token} token */
  function revoke({ name }) {
    ask(`Revoke the token ${name}?`, "Revoke", [h("p", "", "Its running jobs are cancelled, and its triggers start no more.")], async () => {
      await send("DELETE", `/v1/tokens/${encodeURIComponent(name)}`);
      await load();
    });
  }

  async function load() {
    /** @type {Token[]} */
    const all = (await get("/v1/tokens", signal)).items;
    const prefixes = (/** @type {string[] | null} */ given) => !!given?.length && h("div", "", ...given.map((prefix) => h("p", "", h("code", "", prefix))));
    const rows = all.map((t) => [
      h("b", "", t.name), pill(t.state), prefixes(t.read), prefixes(t.write), t.code ? "yes" : "no", date(t.created), t.expires && date(t.expires),
      t.state === "active" && h("div", "row actions", rowButton("Revoke", t.name, () => revoke(t))),
    ]);
    refresh(list, table(["Token", "State", "Reads", "Writes", "Runs code", ">Made", ">Expires", ""], rows, "No team has a token yet."));
  }

  fill(page, heading("Tokens", button("New token", "", create)), outcome, list);
  await repeat(2000, signal, load);
}
