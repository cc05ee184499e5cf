// A verse's source texts, and the highlighting of the words that are aligned with each other.

import { createElement } from "./dom.js";
import { interleaveSpaces } from "./verse_text.js";

export class VerseSources {
  constructor(verse, pageContext) {
    Object.assign(this, { verseId: verse.id, pageContext, litSpans: [] });
    this.spans = verse.sources.map((words) =>
      words.map((word) => createElement("span", {}, word.trim())),
    );
    const sources = pageContext.sources.map(({ name, ...script }, index) =>
      createElement(
        "div.source",
        {},
        createElement("small", {}, name),
        createElement("p", script, interleaveSpaces(this.spans[index], verse.sources[index])),
      ),
    );
    this.element = createElement("div.sources", {}, sources);
  }

  /** Highlight `span` and the words aligned with it. `targetSpans` is indexed by word. */
  async highlightLinks(span, targetSpans) {
    this.hoveredSpan = span;
    for (const litSpan of this.litSpans.splice(0)) litSpan.classList.remove("lit");
    if (!span || ![...targetSpans, ...this.spans.flat()].includes(span)) return;
    const linksBySource = await Promise.all(
      this.pageContext.sources.map(({ name }) => this.pageContext.loadLinks(name)),
    );
    if (this.hoveredSpan !== span) return;
    const links = linksBySource.flatMap((linksByVerse, source) =>
      (linksByVerse[this.verseId] ?? []).map(([sourceIndex, targetIndex]) => ({
        targetIndex,
        spans: [this.spans[source][sourceIndex], targetSpans[targetIndex]],
      })),
    );
    const targetIndices = links
      .filter((link) => link.spans.includes(span))
      .map((link) => link.targetIndex);
    const linkedSpans = links
      .filter((link) => targetIndices.includes(link.targetIndex))
      .flatMap((link) => link.spans);
    this.litSpans = [span, ...linkedSpans].filter(Boolean);
    for (const litSpan of this.litSpans) litSpan.classList.add("lit");
  }
}
