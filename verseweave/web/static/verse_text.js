// A verse's text outside the editor, in which each marked word is a button.

import { createElement, createNote } from "./dom.js";

export const interleaveSpaces = (spans, words) =>
  spans.map((span, index) => [span, words[index].endsWith(" ") && " "]);

function renderWord(word, mark, onclick) {
  if (!mark) return createElement("span", {}, word);
  const onkeydown = (event) => {
    if (![" ", "Enter"].includes(event.key) || event.ctrlKey || event.metaKey) return;
    event.preventDefault();
    return onclick();
  };
  const attributes = { role: "button", tabindex: 0, onclick, onkeydown };
  return createElement(`span.${mark.kind}`, attributes, word);
}

/** Return the `nodes` of the text, and `wordSpans`, which has the element of each word. */
export function renderText({ verse, script, onEdit, onSelectMark }) {
  const { words, marks, draft, origin } = verse;
  const wordSpans = words.map((word, index) =>
    renderWord(word.trim(), marks[index], () => onSelectMark(index)),
  );
  const nodes = [
    createElement("p.text", { ...script, ondblclick: onEdit }, interleaveSpaces(wordSpans, words)),
    origin === "human" &&
      draft &&
      createNote("Machine draft: ", createElement("bdi", script, draft)),
  ];
  return { nodes, wordSpans };
}
