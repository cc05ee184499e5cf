// One verse beside its sources: its text or editor, its state, and its commands.

import { getJson, getScriptAttributes } from "./api.js";
import { createButton, createElement, setChildren, showStatus, updateChildren } from "./dom.js";
import { renderAlternatives } from "./alternatives.js";
import { offerPropagation } from "./propagation.js";
import { VerseEditor } from "./verse_editor.js";
import { ORIGIN_LABELS, renderConflict, renderDecision, renderHistory } from "./verse_history.js";
import { VersePanel } from "./verse_panel.js";
import { VerseSources } from "./verse_sources.js";
import { VerseState } from "./verse_state.js";
import { renderText } from "./verse_text.js";

// A text that has been in front of the user for less time than this is unread.
const MIN_READING_MS = 800;
const STORAGE_WARNING = "This browser's storage is full. Accept this text before you leave.";

// The verse that Ctrl+Z applies to, since accepting moves the focus to the next one.
let lastChangedVerse = null;
const versesByRow = new WeakMap();

export class Verse {
  constructor(verse, pageContext) {
    Object.assign(this, { pageContext, script: getScriptAttributes(pageContext.target) });
    this.state = new VerseState(verse, pageContext);
    this.sources = new VerseSources(verse, pageContext);
    Object.assign(this, { isEditing: false, unreadUntil: 0, undoOffer: null });
    for (const name of ["head", "body", "actions", "notes", "offer"]) {
      this[name] = createElement(`div.${name}`);
    }
    this.conflictBox = createElement("div.conflict-box");
    this.message = createElement("div.verse-message", { "aria-live": "polite" });
    this.panel = new VersePanel();
    const { body, conflictBox, actions, message, notes, panel, offer } = this;
    const highlightLinks = (span) =>
      this.sources.highlightLinks(span, this.isEditing ? this.editor.wordSpans : this.wordSpans);
    this.row = createElement(
      "article",
      {
        tabindex: 0,
        "aria-label": verse.ref,
        onkeydown: (event) => this.handleKey(event),
        onmouseover: (event) => highlightLinks(event.target),
        onfocusin: (event) => (this.scheduleWarmUp(), highlightLinks(event.target)),
        onmouseleave: () => highlightLinks(null),
      },
      this.head,
      this.sources.element,
      createElement(
        "div.own",
        {},
        body,
        conflictBox,
        actions,
        message,
        notes,
        panel.element,
        offer,
      ),
    );
    // After the first click of a double click, another button may be under the pointer.
    const ignoreRepeatedClick = (event) =>
      event.detail > 1 &&
      event.target.closest(".own > :is(.actions, .verse-message, .conflict-box) button") &&
      event.stopPropagation();
    this.row.addEventListener("click", ignoreRepeatedClick, { capture: true });
    versesByRow.set(this.row, this);
    this.render();
  }

  get verse() {
    return this.state.verse;
  }

  get hasFocus() {
    return this.row.contains(document.activeElement);
  }

  get isBusy() {
    return this.hasFocus || this.isEditing || this.state.isSaving;
  }

  get editor() {
    this.cachedEditor ??= new VerseEditor({
      pageContext: this.pageContext,
      verse: this.verse,
      script: this.script,
      onInput: (text) => this.handleInput(text),
      onFocus: () => (this.textAtFocus = this.verse.was),
      onSelectMark: (index, takesFocus) => this.showAlternatives(index, takesFocus),
    });
    return this.cachedEditor;
  }

  /** Take the server's new state of the verse. Typed text and the focus are unchanged. */
  update(verse) {
    const { state } = this;
    const [text, was] = [state.text, this.verse.was];
    const isTyping = this.isEditing && this.editor.hasFocus;
    if (state.edit && !isTyping && !state.isSaving) state.pendingEdit.loadEdit();
    const hadEdit = Boolean(state.edit);
    state.setVerse(verse);
    if (isTyping && !hadEdit && state.text !== text) state.pendingEdit.saveEdit(text, was);
    if (!isTyping && !state.edit && state.text !== text) this.isEditing = false;
    if (state.text !== text) this.markUnread();
    if (this.verse.was !== was) this.undoOffer = null;
    this.render();
  }

  // Rendering

  render() {
    const hadFocus = this.hasFocus;
    this.isEditing ||= Boolean(this.state.edit);
    this.renderHead();
    this.renderBody();
    this.renderConflict();
    this.renderActions();
    this.renderMessage();
    if (hadFocus && !this.hasFocus) this.row.focus({ preventScroll: true });
  }

  renderHead() {
    const { ref, origin, confidence, decision } = this.verse;
    const { isSaving, edit } = this.state;
    const label = isSaving ? "saving" : edit ? "unsaved" : ORIGIN_LABELS[origin];
    const detail = decision
      ? renderDecision(decision)
      : confidence != null && `confidence ${Math.round(100 * confidence)}`;
    Object.assign(this.row.dataset, { state: label, version: this.verse.version });
    setChildren(
      this.head,
      createElement("b", {}, ref),
      createElement("small.state", {}, label),
      !isSaving && !edit && detail && createElement("small.detail", {}, detail),
    );
  }

  renderBody() {
    const { verse, script } = this;
    const textKey = [verse.words, verse.marks, verse.draft, verse.origin];
    if (this.isEditing) this.editor.setContent(verse, this.state.text);
    updateChildren(this.body, this.isEditing || textKey, () => {
      if (this.isEditing) return this.editor.element;
      const onEdit = () => this.startEditing();
      const onSelectMark = (index) => this.showAlternatives(index, true);
      const { nodes, wordSpans } = renderText({ verse, script, onEdit, onSelectMark });
      this.wordSpans = wordSpans;
      return nodes;
    });
    this.panel.closeIfChanged(textKey);
  }

  renderConflict() {
    const { verse, script, state } = this;
    const isShown = state.hasConflict && !state.isSaving;
    const onKeepTheirs = () => this.discardEdit();
    const onReplace = () => (state.acknowledgeConflict(), this.acceptVerse());
    updateChildren(
      this.conflictBox,
      isShown && [verse.was, verse.words, verse.decision],
      () => isShown && renderConflict({ verse, script, onKeepTheirs, onReplace }),
    );
  }

  renderActions() {
    const { state, isEditing, verse } = this;
    const { pendingEdit } = state;
    const hasHistory =
      verse.has_history ||
      verse.origin !== "machine" ||
      pendingEdit.listDiscarded().length + pendingEdit.listOtherEdits().length > 0;
    const hasMarks = isEditing && this.editor.markedRanges.length > 0;
    const commands = [
      [isEditing || state.needsAcceptance, "Accept", () => this.acceptVerse(), ".accept"],
      [!isEditing, "Edit", () => this.startEditing()],
      [isEditing, "Discard", () => this.discardEdit()],
      [hasMarks, "Next marked word", () => this.editor.selectNextMark()],
      [isEditing, "Start empty", () => this.replaceText("")],
      [this.canUndoAcceptance, "Undo", () => this.undoAcceptance()],
      [hasHistory, "History", () => this.showHistory()],
    ].filter(([isShown]) => isShown);
    updateChildren(this.actions, commands, () =>
      commands.map(([, ...button]) => createButton(...button)),
    );
    for (const button of this.actions.children) button.ariaDisabled = state.isSaving || null;
  }

  renderMessage() {
    const { state } = this;
    const error = state.pendingEdit.isStored ? state.error : STORAGE_WARNING;
    const offer = this.getUndoOffer();
    updateChildren(this.message, [error, offer], () => [
      error && createElement("span.error", {}, error),
      offer && [createElement("small", {}, offer.text), createButton(offer.label, offer.undo)],
    ]);
  }

  getUndoOffer() {
    if (this.isEditing) return null;
    if (this.undoOffer || !this.state.restorableEdit) return this.undoOffer;
    const undo = () => this.restoreEdit();
    return { text: "Your text was discarded.", label: "Restore my text", undo };
  }

  // The panel

  showAlternatives(index, takesFocus) {
    const onChoose = (replacement) => {
      this.panel.close();
      this.isEditing = true;
      this.render();
      this.editor.replaceWord(index, replacement);
    };
    const nodesPromise = renderAlternatives({
      run: this.pageContext.run,
      verseId: this.verse.id,
      word: this.verse.words[index].trim(),
      mark: this.verse.marks[index],
      script: this.script,
      onChoose,
      onClose: () => this.panel.close(),
    });
    this.selectedWordIndex = index;
    return this.panel.open(nodesPromise, takesFocus);
  }

  showHistory() {
    const { verse, script, state } = this;
    const request = getJson("verse/history", { run: this.pageContext.run, id: verse.id });
    const renderPanel = (history) => [
      renderHistory({
        history,
        verse,
        script,
        pendingEdit: state.pendingEdit,
        onUseText: (text) => this.replaceText(text),
        onWithdraw: verse.was ? () => this.withdrawText() : null,
      }),
      createButton("Close", () => this.panel.close()),
    ];
    this.selectedWordIndex = null;
    return this.panel.open(request.then(renderPanel), false);
  }

  // Editing

  /** Request the completion of the empty prefix, if the focus stays, to fill the server's cache. */
  scheduleWarmUp() {
    if (this.isWarm || !this.pageContext.redrafts) return;
    setTimeout(() => {
      if (this.isWarm || !this.hasFocus) return;
      this.isWarm = true;
      if (!this.isEditing && this.state.needsAcceptance) this.editor.completer.getCompletion("");
    }, 200);
  }

  startEditing() {
    this.isEditing = true;
    this.render();
    this.editor.focusEnd();
  }

  handleInput(text) {
    // Text that is typed under a visible conflict is a merge of the two texts.
    if (this.textAtFocus === this.verse.was) this.state.acknowledgeConflict();
    this.state.setText(text);
    // The alternatives of a word that has been typed over no longer apply.
    const index = this.selectedWordIndex;
    if (index != null && !this.editor.wordSpans[index]) this.panel.close();
    Object.assign(this, { unreadUntil: 0, undoOffer: null });
    this.render();
  }

  replaceText(text) {
    if (this.state.isSaving) return;
    this.state.archiveEdit();
    this.panel.close();
    this.isEditing = true;
    this.render();
    this.editor.replaceRange(0, this.editor.text.length, text);
  }

  stopEditing() {
    this.panel.close();
    this.isEditing = false;
    this.render();
    this.row.focus();
  }

  discardEdit() {
    if (this.state.isSaving) return;
    const hadEdit = Boolean(this.state.edit);
    this.state.discardEdit();
    if (hadEdit) [lastChangedVerse, this.undoOffer] = [this, null];
    this.stopEditing();
  }

  restoreEdit() {
    if (this.state.isSaving || !this.state.restorableEdit) return;
    this.state.restoreEdit();
    this.startEditing();
  }

  // Changes to the catalog

  markUnread() {
    this.unreadUntil = performance.now() + MIN_READING_MS;
  }

  /** Show the verse as saving until `request` ends, and return its response or null. */
  async awaitChange(request) {
    this.render();
    const response = await request;
    if (response) {
      setChildren(this.offer);
      [lastChangedVerse, this.undoOffer] = [this, null];
      this.isEditing = Boolean(this.state.edit);
    } else if (this.state.hasConflict) {
      this.markUnread();
    } else {
      showStatus(`${this.verse.ref} is not saved. ${this.state.error}`, true);
    }
    this.render();
    return response;
  }

  async acceptVerse() {
    if (this.state.isSaving) return;
    const draftText = this.state.catalogText;
    const response = await this.awaitChange(this.state.acceptText());
    if (!response) return;
    showStatus(`${response.ref} is saved.`);
    // A slow response must not take the focus from another verse, or from further typing.
    if (this.hasFocus && !this.state.edit) this.focusNextVerse();
    const { offer: container, pageContext, verse } = this;
    const request = { container, pageContext, verse, draftText, acceptedText: verse.was };
    // A failure here must not be mistaken for a failed save.
    await offerPropagation(request).catch(console.error);
  }

  focusNextVerse() {
    const nextVerse = versesByRow.get(this.row.nextElementSibling);
    nextVerse?.markUnread();
    (nextVerse ?? this).row.focus();
  }

  get canUndoAcceptance() {
    return !this.isEditing && this.verse.origin === "post-edited" && Boolean(this.verse.decision);
  }

  undoAcceptance() {
    return this.undoChange(this.verse.decision.version, "The acceptance was undone.", "Redo");
  }

  async undoChange(version, text, label) {
    if (this.state.isSaving) return;
    this.offerUndo(await this.awaitChange(this.state.undoChange(version)), text, label);
    lastChangedVerse = null;
  }

  async withdrawText() {
    if (this.state.isSaving) return;
    const response = await this.awaitChange(this.state.withdrawText());
    this.offerUndo(response, "The verse is a draft again.", "Restore its text");
  }

  offerUndo(response, text, label) {
    const version = response?.committed_version;
    if (version && text)
      this.undoOffer = { text, label, version, undo: () => this.undoChange(version) };
    this.render();
  }

  /** Undo this verse's last discard or change, and take the focus. */
  undoLastChange() {
    const offer = this.getUndoOffer();
    lastChangedVerse = null;
    this.row.focus();
    if (offer) return offer.undo();
    if (this.canUndoAcceptance) return this.undoAcceptance();
  }

  // The keyboard

  handleAcceptKey(event) {
    if (event.repeat) return;
    if (performance.now() < this.unreadUntil) {
      return showStatus(`Read ${this.verse.ref} before you accept it.`);
    }
    return this.state.needsAcceptance
      ? this.acceptVerse()
      : (this.stopEditing(), this.focusNextVerse());
  }

  handleKey(event) {
    const { key, target } = event;
    const handlers = {
      Escape: () => (this.panel.isOpen ? this.panel.close() : this.stopEditing()),
    };
    if (target === this.row) {
      handlers.Enter = () => (event.shiftKey ? this.replaceText("") : this.startEditing());
      handlers.ArrowDown = () => this.row.nextElementSibling?.focus();
      handlers.ArrowUp = () => this.row.previousElementSibling?.focus();
    }
    if (event.altKey && this.isEditing) handlers.ArrowDown = () => this.editor.selectNextMark();
    if (event.ctrlKey || event.metaKey) {
      handlers.Enter = () => this.handleAcceptKey(event);
      if (target === this.row && lastChangedVerse?.row.isConnected) {
        handlers.z = () => event.repeat || lastChangedVerse.undoLastChange();
      }
    }
    if (!handlers[key] || event.isComposing) return;
    event.preventDefault();
    return handlers[key]();
  }
}
