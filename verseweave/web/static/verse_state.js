// A verse's state: the catalog's text, this tab's unsaved edit, and the requests that change them.

import { postWithAuthor } from "./api.js";
import { PendingEdit } from "./pending_edits.js";

// The catalog's form of a text, as in `normalise_text`.
const normaliseText = (text) => text.normalize("NFC").trim().replace(/\s+/g, " ");

export class VerseState {
  constructor(verse, pageContext) {
    Object.assign(this, { verse, pageContext, isSaving: false, error: null });
    this.pendingEdit = new PendingEdit(pageContext, verse.id);
    // The colleague's text that the user has seen in a conflict, and so may overwrite.
    this.acknowledgedText = null;
    this.setVerse(verse);
  }

  get edit() {
    return this.pendingEdit.current;
  }

  get catalogText() {
    return this.verse.words.join("");
  }

  get text() {
    return this.edit?.text ?? this.catalogText;
  }

  get hasConflict() {
    return Boolean(this.edit) && this.edit.was !== this.verse.was;
  }

  get needsAcceptance() {
    return Boolean(this.edit) || ["machine", "edited"].includes(this.verse.origin);
  }

  /** The last discarded edit, unless the verse has been edited or changed since. */
  get restorableEdit() {
    const [edit] = this.edit ? [] : this.pendingEdit.listDiscarded();
    return edit?.storedText === this.verse.was ? edit : null;
  }

  /** Take the server's state, unless a later response has overtaken it. */
  setVerse(verse) {
    if (verse.version < this.verse.version) return;
    this.verse = verse;
    // The edit is saved already if a response was lost, or if another tab has accepted it.
    const isSaved = this.hasConflict && verse.was && normaliseText(this.edit.text) === verse.was;
    if (isSaved && !this.isSaving) this.pendingEdit.clearEdit();
  }

  setText(text) {
    this.error = null;
    if (text === this.catalogText && !this.isSaving) this.pendingEdit.clearEdit();
    else this.pendingEdit.saveEdit(text, this.edit?.was ?? this.verse.was);
  }

  acknowledgeConflict() {
    this.acknowledgedText = this.verse.was;
  }

  archiveEdit() {
    this.pendingEdit.archiveEdit(this.verse.was);
  }

  discardEdit() {
    this.archiveEdit();
    this.pendingEdit.clearEdit();
    this.error = null;
  }

  restoreEdit() {
    const { text, was } = this.restorableEdit;
    this.pendingEdit.saveEdit(text, was);
  }

  /** Store the displayed text. Return the response, or null after a failure. */
  async acceptText() {
    const { text, edit, verse } = this;
    const was = edit && this.acknowledgedText !== verse.was ? edit.was : verse.was;
    const response = await this.sendChange("accept", { text, was });
    if (response && this.text !== text && this.edit) {
      // More was typed during the request.
      this.pendingEdit.saveEdit(this.text, response.was);
    } else if (response) {
      this.pendingEdit.clearEdit();
    } else if (!this.edit && this.verse.was !== was && this.verse.was !== text) {
      // A refused draft becomes an edit, so that the conflict offers both texts.
      this.pendingEdit.saveEdit(text, was);
    }
    return response;
  }

  undoChange(version) {
    return this.sendChange("verse/undo", { version, was: this.verse.was });
  }

  withdrawText() {
    return this.sendChange("verse/withdraw", { was: this.verse.was });
  }

  async sendChange(path, body) {
    const { run, clearLinks } = this.pageContext;
    let response = null;
    Object.assign(this, { isSaving: true, error: null });
    try {
      response = await postWithAuthor(path, { run, id: this.verse.id, ...body });
      this.setVerse(response);
    } catch (error) {
      this.error = error.message;
      if (error.status === 409) {
        this.setVerse(error.body.verse);
        this.acknowledgeConflict();
      }
    }
    this.isSaving = false;
    clearLinks();
    return response;
  }
}
