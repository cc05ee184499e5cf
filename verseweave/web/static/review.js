// The Review page: one chapter's verses, kept up to date without being rendered again.

import { buildHash, getCurrentJson, getJson, getScriptAttributes } from "./api.js";
import { navigateTo, serverEvents } from "./api.js";
import { createButton, createElement, withErrorReport } from "./dom.js";
import { updateNotes } from "./notes.js";
import { readPosition, savePosition } from "./position.js";
import { countUnsavedEdits } from "./progress.js";
import { renderPropagationHistory } from "./propagation.js";
import { ReviewToolbar } from "./review_toolbar.js";
import { Verse } from "./verse.js";

export async function renderReview(context) {
  const { catalog, run, route, editions, signal } = context;
  const position = readPosition(catalog, run);
  const sourceList = route.sources || position.sources;
  const sources = (sourceList || context.sources.slice(0, 2).join())
    .split(",")
    .filter((name) => Object.hasOwn(editions, name));
  const requestedSection = route.section || position.section || "";
  const chapter = await getJson("chapter", { run, section: requestedSection, source: sources });
  const { section, sections } = chapter;
  const progress = await getJson("progress", { run, section });
  if (signal.aborted) return [];
  history.replaceState(null, "", buildHash({ section }));
  savePosition(catalog, run, { section, sources: sourceList });
  const view = new ChapterView(context, chapter, sources, position.verseId);
  view.showProgress(progress);
  const nextSection = sections[sections.indexOf(section) + 1];
  const openNextSection = () => navigateTo({ section: nextSection });
  return [
    view.toolbar.nodes,
    view.list,
    nextSection && createButton(`Continue with ${nextSection}`, openNextSection, ".continue"),
    renderPropagationHistory(view.pageContext),
  ];
}

class ChapterView {
  constructor(context, chapter, sources, currentVerseId) {
    const { catalog, run, target, redrafts, editions } = context;
    const { section } = chapter;
    Object.assign(this, { currentVerseId, query: { run, section }, sources, links: {} });
    this.pageContext = {
      catalog,
      run,
      target,
      redrafts,
      sources: sources.map((name) => ({ name, ...getScriptAttributes(editions[name]) })),
      loadLinks: (source) =>
        (this.links[source] ??= getJson("links", { run, section, source }).catch(() => ({}))),
      clearLinks: () => (this.links = {}),
      refresh: () => this.refreshVerses(),
    };
    this.toolbar = new ReviewToolbar(context, chapter, sources);
    this.list = createElement("div.verses", { onfocusin: () => this.saveCurrentVerse() });
    this.versesById = new Map();
    this.showVerses(chapter.verses);
    this.addListeners(context.signal);
  }

  addListeners(signal) {
    const listen = (target, type, handler) =>
      target.addEventListener(type, withErrorReport(handler), { signal });
    listen(serverEvents, "jobend", () => this.refreshVerses());
    // The next poll repeats a refresh that fails.
    listen(serverEvents, "version", ({ detail: version }) => {
      if (version !== this.version) this.refreshVerses().catch(() => {});
    });
    // A failure here must not replace the status message of the write.
    listen(serverEvents, "write", () => this.refreshProgress().catch(() => {}));
    listen(window, "unsavededitschange", () => this.showProgress(this.progress));
    listen(document, "pagerender", () => {
      if (document.activeElement === document.body) this.focusCurrentVerse();
    });
    listen(document, "keydown", (event) => {
      const isArrow = ["ArrowDown", "ArrowUp"].includes(event.key);
      if (!isArrow || event.target.closest("article, input, select, textarea, footer")) return;
      event.preventDefault();
      this.focusCurrentVerse();
    });
  }

  // Existing rows are never moved, since moving a node would take its focus.
  showVerses(verses) {
    this.version = verses[0]?.version;
    const ids = new Set(verses.map(({ id }) => id));
    for (const [id, verse] of this.versesById) {
      if (ids.has(id) || verse.isBusy) continue;
      verse.row.remove();
      this.versesById.delete(id);
    }
    let previousRow = null;
    for (const json of verses) {
      if (this.versesById.has(json.id)) this.versesById.get(json.id).update(json);
      else {
        const verse = new Verse(json, this.pageContext);
        this.versesById.set(json.id, verse);
        this.list.insertBefore(
          verse.row,
          previousRow ? previousRow.nextSibling : this.list.firstChild,
        );
      }
      previousRow = this.versesById.get(json.id).row;
    }
  }

  showProgress(progress) {
    this.progress = progress;
    const script = getScriptAttributes(this.pageContext.target);
    this.toolbar.updateProgress(
      countUnsavedEdits(progress.chapters, this.pageContext),
      progress.verdicts,
    );
    for (const verse of this.versesById.values()) updateNotes(verse, progress.notes, script);
  }

  async refreshVerses() {
    const chapter = await getCurrentJson("chapter", { ...this.query, source: this.sources });
    this.links = {};
    if (chapter.section === this.query.section) this.showVerses(chapter.verses);
    await this.refreshProgress();
  }

  async refreshProgress() {
    this.showProgress(await getCurrentJson("progress", this.query));
  }

  saveCurrentVerse() {
    const verse = [...this.versesById.values()].find(({ row }) =>
      row.contains(document.activeElement),
    );
    if (!verse) return;
    const { catalog, run } = this.pageContext;
    this.currentVerseId = verse.verse.id;
    savePosition(catalog, run, { section: this.query.section, verseId: this.currentVerseId });
  }

  // The current verse is the last one that had the focus, or else the first unchecked one.
  focusCurrentVerse() {
    const verses = [...this.versesById.values()];
    const verse =
      this.versesById.get(this.currentVerseId) ??
      verses.find(({ verse }) => ["machine", "edited"].includes(verse.origin)) ??
      verses[0];
    verse?.row.focus();
  }
}
