// The Team page: progress by book and chapter, and the forms that start a draft, check or sync.

import { buildHash, getCurrentJson, runJob, serverEvents } from "./api.js";
import { createButton, createElement, createNote, createOptions } from "./dom.js";
import { setChildren, withErrorReport } from "./dom.js";
import { countUnsavedEdits, createProgressBar } from "./progress.js";
import { listChapterFlags, renderVerdict } from "./progress.js";

export async function renderTeam(context) {
  const { run, project, signal, renderPage } = context;
  const books = createElement("div");
  const updateBooks = async () =>
    setChildren(books, renderBooks(context, await getCurrentJson("progress", { run })));
  if (run) await updateBooks();
  serverEvents.addEventListener("jobend", withErrorReport(run ? updateBooks : renderFirstRun), {
    signal,
  });
  function renderFirstRun({ detail: job }) {
    if (job.run) return renderPage();
  }
  return [
    run ? books : createNote("There is no draft yet. Start one below."),
    createElement(
      "div.cards",
      {},
      renderDraftForm(context),
      run && renderCheckForm(context),
      project ? renderSyncForm(context) : renderSyncHint(),
    ),
  ];
}

function renderBooks(context, progress) {
  const chapters = countUnsavedEdits(progress.chapters, context);
  return [...Map.groupBy(chapters, (chapter) => chapter.book)].map(([book, bookChapters]) => {
    const sumCounts = (name) => bookChapters.reduce((sum, chapter) => sum + chapter[name], 0);
    return createElement(
      "section",
      {},
      createElement(
        "h2",
        {},
        book === "all" ? context.target.edition : book,
        " ",
        createElement("small", {}, `${sumCounts("checked")} of ${sumCounts("verses")} verses done`),
      ),
      renderVerdict(book, progress.verdicts) ??
        (sumCounts("checked") < sumCounts("verses") &&
          createNote("This run has no estimate of its quality.")),
      createElement("div.chapters", {}, bookChapters.map(renderChapter)),
    );
  });
}

function renderChapter(chapter) {
  const { section, checked, verses, unsaved } = chapter;
  const state = unsaved ? "unsaved" : checked === verses && "accepted";
  return createElement(
    "a",
    { href: buildHash({ page: "Review", section }), "data-state": state },
    createElement("b", {}, section),
    createProgressBar(chapter),
    createElement("small", {}, `${checked} of ${verses}`),
    listChapterFlags(chapter).map((flag) => createElement("small.state", {}, flag)),
  );
}

function createCard(title, onSubmit, ...children) {
  const onsubmit = (event) => (event.preventDefault(), onSubmit());
  const heading = createElement("h2", {}, title);
  return createElement("form.card", { onsubmit, "aria-label": title }, heading, children);
}

const createField = (label, control) => createElement("label", {}, label, control);
const createSubmitButton = (label) => createElement("button.accept", {}, label);

function createPassagesInput(storageKey) {
  return createElement("input", {
    required: true,
    spellcheck: "false",
    placeholder: "Such as MRK, ACT 1-12",
    value: localStorage.getItem(storageKey),
    oninput: (event) => localStorage.setItem(storageKey, event.target.value),
  });
}

function renderDraftForm({ catalog, editions, target }) {
  const title = "Start a draft";
  const names = Object.keys(editions);
  if (!names.length) return createCard(title, null, createNote("Run corpus ingest first."));
  // The edition with the fewest verses is the likeliest to be the team's.
  const [smallestName] = names.toSorted((a, b) => editions[a].verses - editions[b].verses);
  const select = createElement("select", {}, createOptions(names, target?.edition ?? smallestName));
  const passages = createPassagesInput(`draft passages ${catalog}`);
  const fast = createElement("input", { type: "checkbox" });
  return createCard(
    title,
    () => runJob("draft", { target: select.value, passages: passages.value, fast: fast.checked }),
    createNote("The drafter learns from the translated verses, and chooses its own sources."),
    createField("Translation", select),
    createField("Passages", passages),
    createElement("label.option", {}, fast, "Quicker, with fewer sources"),
    createElement("div.actions", {}, createSubmitButton("Draft")),
  );
}

const renderCheckForm = ({ run, target }) =>
  createCard(
    "Check the text",
    () => runJob("check", { run }),
    createNote(
      `Looks for omissions, wrong names and numbers, and misspellings in what people wrote or
      accepted in ${target.edition}. Findings appear beside their verses.`,
    ),
    createElement("div.actions", {}, createSubmitButton("Check")),
  );

function renderSyncForm({ catalog, project }) {
  const passages = createPassagesInput(`sync passages ${catalog}`);
  const startSync = (preview) =>
    passages.reportValidity() && runJob("sync", { passages: passages.value, preview });
  return createCard(
    `Sync with ${project}`,
    () => startSync(false),
    createNote(
      `Reads the project's edits, drafts the passages, and writes the drafts and the accepted
      verses into the project. Save your work in Paratext first.`,
    ),
    createField("Passages", passages),
    createElement(
      "div.actions",
      {},
      createSubmitButton("Sync"),
      createButton("Preview", () => startSync(true)),
    ),
  );
}

const renderSyncHint = () =>
  createCard(
    "Sync with Paratext",
    null,
    createNote("Name the project when you start the server:"),
    createElement("code", {}, "corpus serve --project DIR"),
  );
