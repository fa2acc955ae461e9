const form = document.forms[0];
const field = /** @type {HTMLInputElement} */ (form.querySelector("input"));
const complaint = /** @type {HTMLElement} */ (form.querySelector("[role=alert]"));

/** @param {string} message */
function ask(message) {
  form.hidden = false;
  complaint.textContent = message;
  field.focus();
}

/** @param {...string} tokens the ways to read what was given; the first that the server takes is kept @returns {Promise<void>} */
async function signIn(...tokens) {
  const [token, ...others] = tokens;
  const wrong = () => (others.length ? signIn(...others) : ask("That is not this service's token."));
  try {
    // A header is bytes, and the server compares those of UTF-8.
    const sent = String.fromCharCode(...new TextEncoder().encode(token));
    if (/[\0\r\n]/.test(sent)) return wrong();
    const answer = await fetch("/v1/session", { headers: { Authorization: `Bearer ${sent}` }, signal: AbortSignal.timeout(10e3) });
    if (answer.status === 401) return wrong();
    if (!answer.ok) return ask((await answer.json().catch(() => ({}))).detail ?? `The server answered with status ${answer.status}.`);
    // Without this check, a browser that drops the cookie would reload for ever.
    if (!(await fetch("/ui/app.js", { method: "HEAD" })).ok) return ask("The dashboard needs cookies.");
    if (localStorage.getItem("token") !== token) localStorage.clear();
    localStorage.setItem("token", token);
    history.replaceState(null, "", "/" + location.hash);
    location.reload();
  } catch {
    ask("The coordinator does not answer: it is down or stopped, or the network is down.");
  }
}

/** A link may have its token escaped, or as it is. A + is never a space. @param {string} linked @returns {string[]} */
function readings(linked) {
  try {
    return [...new Set([decodeURIComponent(linked), linked])];
  } catch {
    return [linked];
  }
}

function start() {
  const linked = /^#token=(.+)/s.exec(location.hash)?.[1];
  if (location.hash.startsWith("#token=")) history.replaceState(null, "", "/");
  const kept = localStorage.getItem("token");
  if (linked) void signIn(...readings(linked));
  else if (kept) void signIn(kept);
  else ask("");
}

form.addEventListener("submit", (event) => {
  event.preventDefault();
  void signIn(field.value.trim());
});
addEventListener("hashchange", start);
start();
