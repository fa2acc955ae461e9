// @ts-check
import { authorization } from "./api.js";
import { bar, fill, h, notice } from "./dom.js";
import { bytes, count, escapePath } from "./format.js";

/**
 * Uploads one file. fetch is no use here: it reports no progress.
 * @param {string} path
 * @param {File} file
 * @param {boolean} overwrite
 * @param {(sent: number) => void} progress
 * @returns {Promise<string>} what went wrong, or ""
 */
function put(path, file, overwrite, progress) {
  return new Promise((resolve) => {
    const request = new XMLHttpRequest();
    request.open("PUT", `/v1/files/${escapePath(path)}?overwrite=${overwrite}`);
    request.setRequestHeader("Authorization", authorization());
    request.responseType = "json";
    request.upload.onprogress = (event) => progress(event.loaded);
    request.onloadend = () => resolve(request.status === 201 ? "" : (request.response?.detail ?? `${path}: the upload broke off`));
    request.send(file);
  });
}

/**
 * A form that uploads files or a whole folder.
 * @param {string} folder where to, at first
 * @param {(folder: string) => void} done called once files have been tried
 * @returns {HTMLElement}
 */
export function uploadForm(folder, done) {
  const target = h("input", { name: "folder", value: `/${folder}`, spellcheck: false });
  const overwrite = h("input", { type: "checkbox" });
  const status = h("div", "stack");

  /** @param {File[]} files */
  async function upload(files) {
    const into = target.value.replace(/^dfs:/, "").split("/").filter(Boolean).join("/");
    const total = files.reduce((sum, file) => sum + file.size, 0);
    const failures = [];
    let sent = 0;
    for (const file of files) {
      const name = file.webkitRelativePath || file.name;
      const progress = (/** @type {number} */ part) => fill(status, h("p", "muted", name), bar((sent + part) / (total || 1), "running"));
      const failure = await put(into ? `${into}/${name}` : name, file, overwrite.checked, progress);
      if (failure) failures.push(failure);
      sent += file.size;
    }
    const uploaded = `Uploaded ${count(files.length - failures.length)} of ${count(files.length)} files`;
    fill(status, failures.length ? notice("failed", [`${uploaded}.`, ...failures].join("\n")) : notice("succeeded", `${uploaded}, ${bytes(total)}.`));
    if (!failures.length || into === folder) done(into);
  }

  /** @param {string} text @param {boolean} webkitdirectory @returns {HTMLElement[]} */
  function picker(text, webkitdirectory) {
    const input = h("input", { type: "file", multiple: true, webkitdirectory, hidden: true });
    input.onchange = async () => {
      await upload([...(input.files ?? [])]);
      input.value = "";
    };
    return [h("button", { onclick: () => input.click() }, text), input];
  }

  return h("section", "card stack writes",
    h("div", "row", h("label", "check grow", "Upload to", target), h("label", "check", overwrite, "Replace"), ...picker("Choose files", false), ...picker("Choose a folder", true)),
    status);
}
