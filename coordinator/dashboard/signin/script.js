// @ts-check
const form = document.forms[0];
const field = /** @type {HTMLInputElement} */ (form.querySelector("input"));
const alert = /** @type {HTMLElement} */ (form.querySelector("[role=alert]"));

/** @param {string} message */
function ask(message) {
  form.hidden = false;
  alert.textContent = message;
  field.focus();
}

/** @param {string} token */
async function signIn(token) {
  try {
    const answer = await fetch("/v1/session", { headers: { Authorization: `Bearer ${token}` } });
    if (!answer.ok) return ask(answer.status === 401 ? "That is not this service's token." : answer.statusText);
    // Without this check, a browser that drops the cookie would reload for ever.
    if (!(await fetch("/ui/app.js", { method: "HEAD" })).ok) return ask("The dashboard needs cookies.");
    localStorage.setItem("token", token);
    history.replaceState(null, "", "/" + location.hash);
    location.reload();
  } catch (error) {
    ask(String(error));
  }
}

function start() {
  const linked = new URLSearchParams(location.hash.slice(1)).get("token");
  if (linked !== null) history.replaceState(null, "", "/");
  const token = linked ?? localStorage.getItem("token");
  if (token) signIn(token);
  else ask("");
}

form.addEventListener("submit", (event) => {
  event.preventDefault();
  signIn(field.value.trim());
});
addEventListener("hashchange", start);
start();
