// The Review page's controls: the chapter with its progress, the sources, and the key help.

import { buildHash, navigateTo, runJob } from "./api.js";
import { createButton, createElement, createNote, createOptions, setChildren } from "./dom.js";
import { createProgressBar, listChapterFlags, renderVerdict } from "./progress.js";

const MAX_SOURCES = 4;

export class ReviewToolbar {
  constructor(context, { section, sections }, sources) {
    this.section = section;
    this.chapterSelect = createElement("select", {
      id: "section",
      "aria-label": "Chapter",
      onchange: (event) => navigateTo({ section: event.target.value }),
    });
    this.summary = createElement("div.summary");
    const createStepButton = (label, symbol, offset) => {
      const nextSection = sections[sections.indexOf(section) + offset];
      const onclick = () => navigateTo({ section: nextSection });
      const attributes = { id: label, disabled: !nextSection, "aria-label": `${label} chapter` };
      return createElement("button", { ...attributes, onclick }, symbol);
    };
    const startRedraft = () => runJob("redraft", { run: context.run });
    const controls = createElement(
      "div.toolbar",
      {},
      createElement(
        "div.stepper",
        {},
        createStepButton("Previous", "‹", -1),
        this.chapterSelect,
        createStepButton("Next", "›", 1),
      ),
      renderSourceControls(context, sources),
      context.redrafts && createButton("Redraft the rest", startRedraft, ".last"),
    );
    this.nodes = [controls, this.summary, renderHelp()];
  }

  updateProgress(chapters, verdicts) {
    const state = JSON.stringify([chapters, verdicts]);
    if (state === this.renderedState) return;
    this.renderedState = state;
    setChildren(this.chapterSelect, chapters.map(renderChapterOption));
    this.chapterSelect.value = this.section;
    const current = chapters.find((chapter) => chapter.section === this.section);
    if (!current) return setChildren(this.summary);
    const counts = [
      `${current.checked} of ${current.verses} verses done`,
      ...listChapterFlags({ ...current, unsaved: 0 }),
    ];
    const unsavedLinks = chapters
      .filter((chapter) => chapter.unsaved && chapter !== current)
      .map(({ section }) => [" ", createElement("a", { href: buildHash({ section }) }, section)]);
    setChildren(
      this.summary,
      createNote(createProgressBar(current), " ", counts.join(" · ")),
      renderVerdict(current.book, verdicts),
      unsavedLinks.length > 0 && createElement("p.warning", {}, "Unsaved text in:", unsavedLinks),
    );
  }
}

function renderChapterOption({ section, checked, verses, unsaved }) {
  const label = `${section} · ${checked}/${verses}${unsaved ? " · unsaved" : ""}`;
  return createElement("option", { value: section }, label);
}

function renderSourceControls({ editions, target, sources: runSources }, sources) {
  const selectSources = (names) => navigateTo({ sources: names.join() || "," });
  const otherEditions = [...new Set([...runSources, ...Object.keys(editions)])].filter(
    (name) =>
      editions[name].collection === target.collection &&
      name !== target.edition &&
      !sources.includes(name),
  );
  const renderChip = (name) => {
    const onclick = () => selectSources(sources.filter((source) => source !== name));
    return createElement("button.chip", { "aria-label": `Hide ${name}`, onclick }, `${name} ×`);
  };
  const onchange = (event) => selectSources([...sources, event.target.value]);
  return [
    sources.map(renderChip),
    sources.length < MAX_SOURCES &&
      createElement(
        "select",
        { id: "add", "aria-label": "Add a source", onchange },
        createOptions(["Add a source", ...otherEditions]),
      ),
  ];
}

function renderHelp() {
  const renderKey = (text) => createElement("kbd", {}, text);
  return createNote(
    createElement("span.doubtful", {}, "Doubtful"),
    " and ",
    createElement("span.carried", {}, "guessed"),
    " words offer alternatives. ",
    createElement(
      "span.keys",
      {},
      [renderKey("↑"), renderKey("↓"), " move, "],
      [renderKey("Enter"), " edits, "],
      [renderKey("Tab"), " completes, "],
      [renderKey("Ctrl+Enter"), " accepts, "],
      [renderKey("Esc"), " leaves."],
    ),
  );
}
