// The read-only parts of a name's row: example verses, notes on forms, and the history.

import { buildHash, getScriptAttributes } from "./api.js";
import { createButton, createElement, createNote } from "./dom.js";
import { createReplacement, isSameDecision } from "./names_decisions.js";

export const formatVerseCount = (count) => `${count} ${count === 1 ? "verse" : "verses"}`;

export const renderChangeAuthor = ({ author, time }) => [
  createElement("bdi", {}, author),
  ", ",
  createElement(
    "time",
    { datetime: time },
    new Date(time).toLocaleString([], { dateStyle: "medium", timeStyle: "short" }),
  ),
];

export function renderDecisions(decided, script) {
  const lists = ["approved", "rejected"].filter((status) => decided[status].length);
  if (!lists.length) return "no decision";
  return lists.map((status, listIndex) => [
    listIndex ? `; ${status} ` : `${status} `,
    decided[status].map((form, index) => [index > 0 && ", ", createElement("bdi", script, form)]),
  ]);
}

export function describeForm({ status, author, verseCount, isGuess }, isTerm) {
  const usage = verseCount > 0 && `in ${formatVerseCount(verseCount)} of the draft`;
  const notes = status
    ? [`${status} by ${author}`, usage]
    : [usage || "not in the draft", isGuess && "a guess", isTerm && "may be another word"];
  return notes.filter(Boolean).join(" · ");
}

export function renderWarning({ status, unmatchedCount, outdatedCount }) {
  const warnings = [
    status === "rejected" && "No form is approved, so a draft may copy a source's spelling or omit it.",
    outdatedCount > 0 && `The draft does not follow this in ${formatVerseCount(outdatedCount)}.`,
    unmatchedCount > 0 &&
      `No spelling was recognised in ${formatVerseCount(unmatchedCount)} of the draft.`,
  ].filter(Boolean);
  return warnings.length > 0 && createNote(warnings.join(" "));
}

const renderVerse = ([before, match, after], script) =>
  createElement("p", script, before, match && createElement("mark", {}, match), after);

function renderExample({ ref, section, draft, source, sourceText }, { script, editions }) {
  const link = createElement("a", { href: buildHash({ page: "Review", section }) }, ref);
  return createElement(
    "div.name-example",
    {},
    createElement("small", {}, link, " in the draft"),
    renderVerse(draft, script),
    source && [
      createElement("small", {}, source),
      renderVerse(sourceText, { ...getScriptAttributes(editions[source]), class: "note" }),
    ],
  );
}

export function renderExamples({ examples }, rowContext) {
  const [first, ...others] = examples.map((example) => renderExample(example, rowContext));
  const summary = createElement("summary", {}, "Verses with another spelling");
  return [first, others.length > 0 && createElement("details", {}, summary, others)];
}

export function renderHistory({ history, decided }, script, submitOperation) {
  const renderState = (forms, caption) =>
    createElement(
      "li",
      {},
      createElement("span", {}, renderDecisions(forms, script), createElement("small", {}, caption)),
      !isSameDecision(forms, decided) &&
        createButton("Restore", () => submitOperation(createReplacement("Restore", forms))),
    );
  return createElement(
    "ol.name-history",
    {},
    history.map((change) => renderState(change.forms, renderChangeAuthor(change))),
    renderState(history.at(-1).previous_forms, "at first"),
  );
}
