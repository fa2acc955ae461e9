// Writes specs as people do. Whatever could be misread is written as JSON, which is YAML too.

/** @param {unknown} value @returns {value is Record<string, unknown>} */
const isMap = (value) => typeof value === "object" && value !== null && !Array.isArray(value);

/** Whether a field says nothing, as those that a form has made and left empty. @param {string} name @param {unknown} value @returns {boolean} */
const idle = (name, value) => value === undefined || (["options", "repeat", "env"].includes(name) && isMap(value) && !yaml(value));

/** @param {unknown} value @returns {string} */
function inline(value) {
  if (Array.isArray(value)) return `[${value.map(inline).join(", ")}]`;
  if (typeof value === "string" && /^[a-z]([\w./:=*-]*[\w/*])?$/i.test(value) && !/^(true|false|yes|no|on|off|null|y|n)$/i.test(value)) return value;
  return JSON.stringify(value).replace(/[\u007f-\u009f\u2028\u2029\ufeff]/g, (char) => `\\u${char.charCodeAt(0).toString(16).padStart(4, "0")}`);
}

/** @param {unknown} value @param {string} indent @returns {string} what follows a key's colon */
function block(value, indent) {
  if (isMap(value)) return yaml(value, indent).replace(/^(?=.)/, "\n") || " {}\n";
  if (Array.isArray(value) && value.length > 0 && value.every(isMap)) return `\n${value.map((item) => `${indent}- ${yaml(item, `${indent}  `).trimStart() || "{}\n"}`).join("")}`;
  const lines = typeof value === "string" && /^\S.*\n/.test(value) && /\S\n?$/.test(value) && !/[\p{C}\u2028\u2029]/u.test(value.replaceAll("\n", "")) && value;
  return lines ? ` |${lines.endsWith("\n") ? "" : "-"}\n${lines.trimEnd().replace(/^(?=.)/gm, indent)}\n` : ` ${inline(value)}\n`;
}

/** @param {Record<string, unknown>} fields @param {string} [indent] @returns {string} */
export function yaml(fields, indent = "") {
  return Object.entries(fields).map(([name, value]) => (idle(name, value) ? "" : `${indent}${inline(name)}:${block(value, `${indent}  `)}`)).join("");
}
