// Posts a text or a file, and shows the answer. Words, names and errors only ever become text nodes.

const byId = (id) => document.getElementById(id);
const form = document.querySelector("form");
const languages = new Intl.DisplayNames("en", { type: "language" });
let latest = new AbortController();

async function call(path, options) {
  const token = byId("token").value.trim();
  const answer = await fetch(path, { ...options, headers: token ? { Authorization: `Bearer ${token}` } : {} });
  if (answer.status === 401) {
    byId("token-field").hidden = false;
    throw new Error(token ? "That is not the service’s token." : "Enter the service’s token.");
  }
  if (answer.ok) return answer;
  const { error } = await answer.json().catch(() => ({})); // A proxy's errors are not JSON.
  throw new Error(error ?? `The service answered ${answer.status}.`);
}

function say(text, className = "") {
  Object.assign(byId("message"), { textContent: text, className });
}

function fail(error) {
  if (error.name !== "AbortError") say(error.message, "error");
}

async function offerChoices() {
  const choices = await (await call("v1/choices")).json();
  for (const select of form.querySelectorAll("select:empty")) {
    const values = choices[select.name] ?? [];
    const isLanguage = select.name === "language";
    select.add(new Option("Default", ""));
    if (isLanguage) select.add(new Option("Detect", "auto"));
    for (const value of values) select.add(new Option(isLanguage ? languages.of(value) : value, value));
    select.parentElement.hidden = values.length === 0;
  }
  say("");
}

async function restore() {
  latest.abort();
  latest = new AbortController();
  const query = new URLSearchParams([...new FormData(form)].filter(([, value]) => value));
  const body = byId("file").files[0] ?? byId("text").value;
  byId("result").textContent = "";
  say("Restoring…");
  const answer = await call(`v1/restore?${query}`, { method: "POST", body, signal: latest.signal });
  const text = await answer.text();
  byId("result").textContent = text;
  byId("result").className = (query.get("to") ?? "text") === "text" ? "" : "code";
  say(JSON.parse(answer.headers.get("Virgule-Warnings") ?? "[]").join("\n") || (text ? "" : "There were no words."));
}

function useFile() {
  if (byId("file").files.length === 0) return;
  byId("text").value = "";
  restore().catch(fail);
}

form.addEventListener("submit", (event) => {
  event.preventDefault();
  restore().catch(fail);
});
byId("choices").addEventListener("change", () => restore().catch(fail));
byId("token").addEventListener("change", () => offerChoices().catch(fail));
byId("text").addEventListener("input", () => (byId("file").value = ""));
byId("file").addEventListener("change", useFile);
addEventListener("dragover", (event) => event.dataTransfer.types.includes("Files") && event.preventDefault());
addEventListener("drop", (event) => {
  if (event.dataTransfer.files.length === 0) return;
  event.preventDefault();
  if (event.dataTransfer.files.length > 1) return say("Drop one file at a time.", "error");
  byId("file").files = event.dataTransfer.files;
  useFile();
});

offerChoices().catch(fail);
