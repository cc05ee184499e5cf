// Polls the server's background job and shows it in the footer, whichever browser started it.

import { buildHash, getJson, readRoute, serverEvents } from "./api.js";
import { createButton, createElement, isolateQuotations, setChildren, showStatus } from "./dom.js";

const [RUNNING_POLL_MS, IDLE_POLL_MS] = [300, 3000];
const container = document.querySelector("#job");
let [currentJob, pollTimer, latestPollId] = [null, null, 0];

export function watchJobs() {
  serverEvents.addEventListener("jobstart", ({ detail: job }) => {
    latestPollId++;
    updateJob(job);
    schedulePoll();
  });
  addEventListener("focus", pollJob);
  return pollJob();
}

function schedulePoll() {
  clearTimeout(pollTimer);
  pollTimer = setTimeout(pollJob, currentJob?.state === "running" ? RUNNING_POLL_MS : IDLE_POLL_MS);
}

async function pollJob() {
  const pollId = ++latestPollId;
  const job = await getJson("job").catch(() => null);
  if (pollId !== latestPollId) return;
  if (job) updateJob(job);
  else if (currentJob?.state === "running")
    renderRunningJob({ ...currentJob, step: "No connection" });
  if (job) serverEvents.dispatchEvent(new CustomEvent("version", { detail: job.catalog_version }));
  schedulePoll();
}

function updateJob(job) {
  const previousJob = currentJob;
  currentJob = job;
  if (previousJob?.state === "running" && previousJob.id !== job.id) {
    const error = "Its result is unknown: the server restarted, or another job has begun.";
    endJob({ ...previousJob, state: "failed", error });
  }
  if (job.state === "running") return renderRunningJob(job);
  if (job.state === "idle" || (job.id === previousJob?.id && previousJob.state !== "running"))
    return;
  // A job that ended before this page loaded is shown only to its author.
  if (previousJob) endJob(job);
  else if (job.author === localStorage.author?.trim() && localStorage.dismissedJob !== job.id)
    renderEndedJob(job);
}

function endJob(job) {
  renderEndedJob(job);
  if (!job.error) showStatus(`${job.label} is done.`);
  serverEvents.dispatchEvent(new CustomEvent("jobend", { detail: job }));
}

function renderRunningJob({ label, author, step, seconds }) {
  if (!container.querySelector("progress"))
    setChildren(
      container,
      createElement("progress", { "aria-label": "Background job" }),
      createElement("p.running"),
    );
  container.lastChild.textContent = `${label}, ${seconds} s (${author}). ${step}`;
}

function renderEndedJob({ id, label, error, message, details = [], run }) {
  if (!error && !message) return setChildren(container);
  const dismissJob = () => {
    localStorage.dismissedJob = id;
    setChildren(container);
  };
  const href = buildHash({ page: "Review", run, section: "", sources: "" });
  setChildren(
    container,
    error
      ? createElement("p.error", {}, `${label} failed. ${error}`)
      : createElement("p", {}, `${label}: ${message}`),
    run &&
      (run !== readRoute().run || readRoute().page === "Team") &&
      createElement("a", { href, onclick: dismissJob }, "Open the draft"),
    createButton("Dismiss", dismissJob),
    details.length > 0 &&
      createElement(
        "details",
        {},
        createElement("summary", {}, "Details"),
        details.map((line) => createElement("p.note", {}, isolateQuotations(line))),
      ),
  );
}
