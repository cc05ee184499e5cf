// A verse's text field: a plain textarea, so that input methods and native undo work, over a mirror
// element with the same layout, which draws the marks and the completion.

import { Completer } from "./completion.js";
import { createElement, setChildren } from "./dom.js";
import { findNextWord, findWordRanges } from "./word_ranges.js";

export class VerseEditor {
  /** `onInput(text)` follows each change, and `onSelectMark(index, takesFocus)` each selection. */
  constructor({ pageContext, verse, script, onInput, onFocus, onSelectMark }) {
    Object.assign(this, { verse, script, onInput, onSelectMark });
    Object.assign(this, { ranges: [], wordSpans: [], completion: null, dismissedText: null });
    const renderCompletion = () => this.renderCompletion();
    this.completer =
      pageContext.redrafts &&
      new Completer({ run: pageContext.run, verseId: verse.id, onChange: renderCompletion });
    const setComposing = (isComposing) => () => {
      this.isComposing = isComposing;
      this.renderCompletion();
    };
    this.field = createElement("textarea", {
      ...script,
      "aria-label": `Text of ${verse.ref}`,
      rows: 1,
      spellcheck: "false",
      autocapitalize: "off",
      autocorrect: "off",
      oninput: () => this.handleInput(),
      onkeydown: (event) => this.handleKey(event),
      onclick: () => this.selectMarkAtCaret(),
      onfocus: () => (onFocus(), this.renderCompletion()),
      onblur: renderCompletion,
      onselectionchange: renderCompletion,
      oncompositionstart: setComposing(true),
      oncompositionend: setComposing(false),
    });
    this.ghost = createElement("span.ghost");
    this.mirror = createElement("div.mirror", { ...script, "aria-hidden": "true" });
    this.nextWord = createElement("bdi", script);
    this.element = createElement(
      "div.editor",
      {},
      createElement("div.field", {}, this.mirror, this.field),
      this.completer && this.createCompletionBar(),
    );
  }

  createCompletionBar() {
    const createControl = (label, key, onclick) =>
      createElement(
        "button",
        // The field keeps the focus, and so the touch keyboard stays open.
        { type: "button", tabindex: -1, onmousedown: (event) => event.preventDefault(), onclick },
        label,
        createElement("kbd", {}, key),
      );
    this.completionBar = createElement(
      "div.completion-bar",
      { role: "group", "aria-label": "Completion" },
      createControl(this.nextWord, "Tab", () => this.insertNextWord()),
      createControl("The rest", "Shift+Enter", () =>
        this.insertCompletion(this.completion?.length),
      ),
    );
    return this.completionBar;
  }

  get text() {
    return this.field.value;
  }

  get hasFocus() {
    return document.activeElement === this.field;
  }

  /** Show `text`, with the marks of `verse`. An unchanged text keeps its caret and native undo. */
  setContent(verse, text) {
    const isChanged = verse !== this.verse || text !== this.text || !this.mirror.firstChild;
    if (this.completer && verse.draft !== this.verse.draft) this.completer.clearCache();
    this.verse = verse;
    if (text !== this.text) this.field.value = text;
    if (isChanged) this.renderMirror();
  }

  focusEnd() {
    this.field.setSelectionRange(this.text.length, this.text.length);
    this.field.focus();
  }

  /** Replace a range as typing would, so that native undo restores it. */
  replaceRange(start, end, text) {
    this.field.setSelectionRange(start, end);
    this.field.focus();
    if (start === end && !text) return;
    if (document.execCommand(text ? "insertText" : "delete", false, text)) return;
    this.field.setRangeText(text, start, end, "end");
    this.handleInput();
  }

  replaceWord(index, text) {
    const range = this.ranges.find((candidate) => candidate.index === index);
    if (range) this.replaceRange(range.start, range.end, text);
  }

  handleInput() {
    this.dismissedText = null;
    this.renderMirror();
    this.onInput(this.text);
  }

  renderMirror() {
    const { text, verse } = this;
    this.ranges = findWordRanges(verse.words, text);
    this.wordSpans = [];
    let offset = 0;
    const nodes = this.ranges.map(({ index, start, end }) => {
      const [gap, mark] = [text.slice(offset, start), verse.marks[index]];
      const tag = mark ? `span.${mark.kind}` : "span";
      offset = end;
      return [gap, (this.wordSpans[index] = createElement(tag, {}, text.slice(start, end)))];
    });
    setChildren(this.mirror, nodes, text.slice(offset), this.ghost);
    this.renderCompletion();
  }

  get markedRanges() {
    return this.ranges.filter(({ index }) => this.verse.marks[index]);
  }

  selectMarkAtCaret() {
    const { selectionStart: caret, selectionEnd } = this.field;
    const range = this.markedRanges.find(({ start, end }) => start <= caret && caret < end);
    if (range && caret === selectionEnd) return this.onSelectMark(range.index, false);
  }

  /** Select the first marked word after the caret, or else the first of the verse. */
  selectNextMark() {
    const ranges = this.markedRanges;
    const range = ranges.find(({ end }) => end > this.field.selectionEnd) ?? ranges[0];
    if (!range) return;
    this.field.setSelectionRange(range.start, range.end);
    return this.onSelectMark(range.index, true);
  }

  renderCompletion() {
    if (!this.completer) return;
    const { text } = this;
    const isActive =
      this.hasFocus &&
      !this.isComposing &&
      this.field.selectionStart === text.length &&
      text !== this.dismissedText &&
      text !== this.verse.words.join("");
    const completion = isActive ? this.completer.getCompletion(text) : null;
    this.completion = completion?.slice(text.length).trim() ? completion : null;
    this.ghost.textContent = this.completion?.slice(text.length) ?? "";
    for (const button of this.completionBar.children) button.disabled = !this.completion;
    const range = this.completion && findNextWord(completion, text.length);
    this.nextWord.textContent = range ? completion.slice(range.start, range.end) : "Next word";
  }

  insertNextWord() {
    if (this.completion) this.insertCompletion(findNextWord(this.completion, this.text.length).end);
  }

  insertCompletion(end) {
    const { length } = this.text;
    if (this.completion) this.replaceRange(length, length, this.completion.slice(length, end));
  }

  handleKey(event) {
    const { key, shiftKey } = event;
    // Safari ends a composition before the keydown of its last key, which has code 229.
    if (event.isComposing || event.keyCode === 229) return event.stopPropagation();
    if (event.ctrlKey || event.metaKey || event.altKey) return;
    if (key === "Enter") event.preventDefault(); // A verse has no line breaks.
    this.renderCompletion();
    if (!this.completion) return;
    if (key === "Tab" && !shiftKey) this.insertNextWord();
    else if (key === "Enter" && shiftKey) this.insertCompletion(this.completion.length);
    else if (key === "Escape") this.dismissCompletion();
    else return;
    event.preventDefault();
    event.stopPropagation();
  }

  dismissCompletion() {
    this.dismissedText = this.text;
    this.renderCompletion();
  }
}
