// The presentation of a verse's decision, history and conflict.

import { createButton, createElement, createNote } from "./dom.js";

export const ORIGIN_LABELS = {
  machine: "draft",
  edited: "edited",
  "post-edited": "accepted",
  human: "translated",
};
const ACTION_LABELS = { undo: "change undone", withdraw: "returned to the draft" };
const TIME_FORMAT = new Intl.DateTimeFormat(undefined, { dateStyle: "medium", timeStyle: "short" });

function renderTime(time) {
  const date = new Date(time);
  return createElement("time", { datetime: date.toISOString() }, TIME_FORMAT.format(date));
}

export const renderDecision = ({ author, time }) => [
  "by ",
  createElement("bdi", {}, author),
  ", ",
  renderTime(time),
];

/** `history` is the server's response. `onWithdraw` is null if the verse cannot be withdrawn. */
export function renderHistory({ history, verse, pendingEdit, script, onUseText, onWithdraw }) {
  const renderEntry = (heading, text, ...buttons) =>
    createElement(
      "li",
      {},
      createNote(heading),
      text && createElement("p", script, text),
      text &&
        createElement(
          "div.actions",
          {},
          createButton("Use this text", () => onUseText(text)),
          buttons,
        ),
    );
  const renderEdit = (label) => (edit) =>
    renderEntry([label, edit.time > 0 && [", ", renderTime(edit.time)]], edit.text);
  const catalogEntries = history.entries.map((entry) => {
    const label = ACTION_LABELS[entry.action] ?? ORIGIN_LABELS[entry.origin];
    const isCurrent = entry.version === verse.decision?.version && entry.text === verse.was;
    return renderEntry([label, " ", renderDecision(entry), isCurrent && " (current)"], entry.text);
  });
  const withdrawButton = onWithdraw && createButton("Return to the draft", onWithdraw);
  return createElement(
    "ol.verse-history",
    { "aria-label": `History of ${verse.ref}` },
    pendingEdit.listOtherEdits().map(renderEdit("unsaved in another tab")),
    pendingEdit.listDiscarded().map(renderEdit("discarded in this browser")),
    catalogEntries,
    history.draft && renderEntry("machine draft", history.draft, withdrawButton),
  );
}

/** Show the current text of `verse`, which has changed since typing began. */
export function renderConflict({ verse, script, onKeepTheirs, onReplace }) {
  const heading = verse.was
    ? [createElement("bdi", {}, verse.decision?.author ?? "Someone"), " has changed this verse to:"]
    : "This verse has been returned to the draft:";
  return createElement(
    "div.conflict",
    { role: "alert" },
    createElement("b", {}, heading),
    createElement("p", script, verse.words.join("")),
    createElement(
      "div.actions",
      {},
      createButton(verse.was ? "Keep theirs" : "Keep the draft", onKeepTheirs),
      createButton("Replace with mine", onReplace),
    ),
  );
}
