// The notes beside a verse: the findings of `corpus check`, and the last redraft's change.

import { createElement, isolateQuotations, setChildren } from "./dom.js";
import { isKeyInRange } from "./progress.js";

const FINDING_LABELS = {
  omission: "Something may be missing",
  addition: "Something may be added",
  name: "Check the names",
  number: "Check the numbers",
  negation: "Check the negation",
  term: "Check a term",
  spelling: "Check the spelling",
  note: "A note may be left in the text",
};
const renderedNotes = new WeakMap();

// Unchanged notes keep their nodes, and so their focus and open state.
export function updateNotes(verse, notesByKey, script) {
  const notes = Object.entries(notesByKey)
    .filter(([key]) => isKeyInRange(key, verse.verse.id.split("-")))
    .flatMap(([, keyNotes]) => keyNotes);
  if (renderedNotes.get(verse) === JSON.stringify(notes)) return;
  renderedNotes.set(verse, JSON.stringify(notes));
  const hadFocus = verse.notes.contains(document.activeElement);
  setChildren(
    verse.notes,
    notes.map((note) => (note.kind ? renderFinding(note) : renderPreviousDraft(note, script))),
  );
  if (hadFocus) verse.row.focus({ preventScroll: true });
}

const renderFinding = ({ kind, detail }) =>
  createElement(
    "p.finding",
    {},
    createElement("b", {}, `${FINDING_LABELS[kind] ?? kind}: `),
    isolateQuotations(detail),
  );

const renderPreviousDraft = ({ previous }, script) =>
  createElement(
    "details.redrafted",
    {},
    createElement("summary", {}, "Changed by the last redraft"),
    createElement("p.note", {}, "It was:"),
    createElement("p", script, previous),
  );
