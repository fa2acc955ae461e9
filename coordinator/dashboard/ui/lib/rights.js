// What the token may do, so that nothing else is offered. The server is the judge.

/** @type {import("./types.js").Session} */
export const me = { name: "", read_only: true };

/** @param {string[] | undefined} prefixes @param {string} location @returns {boolean} */
const under = (prefixes, location) => !!prefixes?.some((prefix) => location === prefix || location.startsWith(prefix.replace(/\/?$/, "/")));

export const may = {
  administer: () => !me.read_only && !me.scoped,
  run: () => !me.read_only,
  code: () => may.administer() || !!me.code,
  seeCluster: () => !me.scoped || !!me.code,

  /** @param {import("./types.js").Func} fn */
  call: (fn) => may.run() && (!fn.restricted || may.code()),
  /** @param {string | undefined} owner */
  change: (owner) => may.administer() || (may.run() && owner === me.name),
  /** @param {string} location on dfs://, or table://NAME */
  write: (location) => may.administer() || under(me.write, untrashed(location)),
  /** @param {string} location */
  read: (location) => !me.scoped || under(me.read, untrashed(location)) || may.write(location),
};

/** Where something in the trash was. @param {string} location @returns {string} */
export const untrashed = (location) => location.replace(/^dfs:\/\/\/\.trash\/[^/]+\/(?=.)/, "dfs:///");
