// Dispatches `write` after each stored change, and `jobstart` and `jobend` with the job as detail.
// `version` follows each poll, with the catalog's latest version as detail.
export const serverEvents = new EventTarget();
let writeCount = 0;

export const readRoute = () => Object.fromEntries(new URLSearchParams(location.hash.slice(1)));
export const buildHash = (changes) => `#${new URLSearchParams({ ...readRoute(), ...changes })}`;
export const navigateTo = (changes) => (location.hash = buildHash(changes));

async function sendRequest(path, init) {
  const headers = { "Content-Type": "application/json" };
  if (localStorage.token) headers.Authorization = `Bearer ${localStorage.token}`;
  const response = await fetch(`api/${path}`, { ...init, headers }).catch(() => {
    throw new Error("There is no connection. What you typed is kept in this browser.");
  });
  const body = await response.json().catch(() => ({ error: "The server failed." }));
  if (!response.ok) throw Object.assign(new Error(body.error), { status: response.status, body });
  return body;
}

export function getJson(path, values = {}) {
  const pairs = Object.entries(values).flatMap(([key, value]) =>
    [value].flat().map((item) => [key, item]),
  );
  return sendRequest(`${path}?${new URLSearchParams(pairs)}`);
}

// Repeats the request if a write ends meanwhile, since the response may predate that write.
export async function getCurrentJson(path, values) {
  const initialCount = writeCount;
  const body = await getJson(path, values);
  return initialCount === writeCount ? body : getCurrentJson(path, values);
}

export const postJson = (path, body) =>
  sendRequest(path, { method: "POST", body: JSON.stringify(body) });

export function getAuthor() {
  const field = document.querySelector("#author");
  if (field.value.trim()) return field.value.trim();
  field.focus();
  throw new Error("Type your name first. It is stored with your changes.");
}

export async function postWithAuthor(path, body) {
  const response = await postJson(path, { ...body, author: getAuthor() });
  writeCount++;
  serverEvents.dispatchEvent(new Event("write"));
  return response;
}

// Starts a background job, and settles when it ends. The footer shows its progress and result.
export async function runJob(path, body) {
  const job = await postJson(path, { ...body, author: getAuthor() });
  const { detail: endedJob } = await new Promise((resolve) => {
    const handleEnd = (event) => {
      if (event.detail.id !== job.id) return;
      serverEvents.removeEventListener("jobend", handleEnd);
      resolve(event);
    };
    serverEvents.addEventListener("jobend", handleEnd);
    serverEvents.dispatchEvent(new CustomEvent("jobstart", { detail: job }));
  });
  if (endedJob.error) throw new Error(`${job.label} failed.`);
  return endedJob;
}

const RIGHT_TO_LEFT_SCRIPTS = ["Arab", "Hebr", "Syrc", "Thaa", "Nkoo", "Adlm", "Rohg"];

// HTML requires a language's two-letter code if it has one. A catalog's code may be any name.
function formatLanguageTag(language, script) {
  const primarySubtag = language.match(/^[a-z]{2,3}(?![a-z])/)?.[0] ?? "und";
  return new Intl.Locale(primarySubtag, { script: script || undefined }).toString();
}

// A verse may begin with a word of another script, so its edition decides the direction.
export const getScriptAttributes = ({ language, script }) => ({
  lang: formatLanguageTag(language, script),
  dir: RIGHT_TO_LEFT_SCRIPTS.includes(script) ? "rtl" : "ltr",
});
