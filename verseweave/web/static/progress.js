// A run's progress by chapter, and its books' verdicts, for the Review and Team pages.

import { createElement, createNote } from "./dom.js";
import { listUnsavedEdits } from "./pending_edits.js";

export const formatCount = (count, noun) => `${count}\u00a0${noun}${count === 1 ? "" : "s"}`;

// Keys are BigInt, since those of segments overflow a Number.
export const isKeyInRange = (key, [firstKey, lastKey]) =>
  BigInt(firstKey) <= BigInt(key) && BigInt(key) <= BigInt(lastKey);

// Adds `unsaved` to each chapter: the number of its verses with unsaved text in this browser.
export function countUnsavedEdits(chapters, pageContext) {
  const unsavedKeys = listUnsavedEdits(pageContext).map((id) => id.split("-")[0]);
  return chapters.map((chapter) => ({
    ...chapter,
    unsaved: unsavedKeys.filter((key) => isKeyInRange(key, chapter.keys)).length,
  }));
}

export const listChapterFlags = ({ unsaved, findings, changed }) =>
  [
    unsaved && `${unsaved} unsaved`,
    findings && formatCount(findings, "finding"),
    changed && `${changed}\u00a0redrafted`,
  ].filter(Boolean);

export const createProgressBar = ({ section, checked, verses }) =>
  createElement("progress", { value: checked, max: verses, "aria-label": `${section} done` });

export function renderVerdict(book, verdicts) {
  if (!verdicts[book]) return null;
  const { verdict, advice } = verdicts[book];
  const subject = book === "all" ? "The draft" : `The draft of ${book}`;
  return createNote(
    `${subject} is probably `,
    createElement("b.verdict", { "data-verdict": verdict }, verdict),
    `: ${advice}`,
  );
}
