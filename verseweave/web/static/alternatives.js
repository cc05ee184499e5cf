// The panel that lists a marked word's alternatives, each with a translated verse that has it.

import { getJson } from "./api.js";
import { createButton, createElement, createNote } from "./dom.js";

const MAX_PROPOSALS = 8;
const CONTEXT_LENGTH = 30;

// Shows the part of a verse around `word`, cut at spaces. The tooltip has all of it.
function renderExample([ref, text], word, script) {
  const literal = word.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&");
  const wholeWord = new RegExp(`(?<![\\p{L}\\p{M}])${literal}(?![\\p{L}\\p{M}])`, "iu");
  const start = Math.max(wholeWord.exec(text)?.index ?? text.indexOf(word), 0);
  const end = start + word.length;
  const excerptStart = text.lastIndexOf(" ", start - CONTEXT_LENGTH) + 1;
  const excerptEnd = `${text} `.indexOf(" ", Math.min(end + CONTEXT_LENGTH, text.length));
  return createElement(
    "p",
    { ...script, title: text },
    createElement("bdi.note", {}, ref),
    excerptStart ? " … " : " ",
    text.slice(excerptStart, start),
    createElement("b", {}, text.slice(start, end)),
    text.slice(end, excerptEnd),
    excerptEnd < text.length && " …",
  );
}

// `onChoose` gets the chosen alternative, which has the capitals that it needs at this position.
export async function renderAlternatives({ run, verseId, word, mark, script, onChoose, onClose }) {
  const proposal = (mark.others ?? []).slice(0, MAX_PROPOSALS);
  const response = await getJson("alternatives", { run, id: verseId, word, proposal });
  const renderRow = (label, { text, examples }) =>
    createElement(
      "div.choice",
      {},
      label,
      examples.length
        ? examples.map((example) => renderExample(example, text, script))
        : createNote("No translated verse has it."),
    );
  const renderAlternative = (alternative) => {
    const attributes = { ...script, type: "button", onclick: () => onChoose(alternative.text) };
    return renderRow(createElement("button", attributes, alternative.text), alternative);
  };
  return [
    mark.origin === "unverified" && createNote("Check this verse's numbers."),
    mark.origin === "superseded" && createNote("Reviewers have replaced this in other verses."),
    renderRow(createElement("b", script, word), response.word),
    ...response.alternatives.map(renderAlternative),
    createButton("Close", onClose),
  ].filter(Boolean);
}
