// One name or key term. A form's buttons act on that form, and only Approve reads the typed text.

import { postWithAuthor } from "./api.js";
import { createButton, createElement, setChildren } from "./dom.js";
import {
  createApproval,
  createRejection,
  createReplacement,
  createWithdrawal,
  isSameDecision,
} from "./names_decisions.js";
import {
  describeForm,
  formatVerseCount,
  renderChangeAuthor,
  renderDecisions,
  renderExamples,
  renderHistory,
  renderWarning,
} from "./names_details.js";

export class NameRow {
  constructor(name, rowContext) {
    Object.assign(this, { name, rowContext, isSaving: false, isHistoryOpen: false });
    // {text, expected}: `expected` is the decisions when typing began, so a conflict survives a reload.
    this.pendingEdit = rowContext.typedForms.readEdit(name.key);
    this.field = createElement("input", {
      ...rowContext.script,
      value: this.pendingEdit?.text,
      "aria-label": `Form of ${name.key}`,
      placeholder: "Another spelling",
      spellcheck: "false",
      autocapitalize: "off",
      oninput: () => this.setTypedText(this.field.value),
      onkeydown: (event) => event.key === "Enter" && !event.isComposing && this.approveTypedText(),
    });
    [this.head, this.forms, this.typedActions, this.footer, this.examples] = [
      "head",
      "name-forms",
      "actions",
      "name-footer",
      "name-examples",
    ].map((className) => createElement(`div.${className}`));
    const typedRow = createElement("div.name-typed", {}, this.field, this.typedActions);
    this.element = createElement(
      "article",
      { tabindex: 0, "aria-label": name.key },
      this.head,
      createElement("div", {}, this.forms, typedRow, this.footer),
      this.examples,
    );
    this.update(name);
  }

  // Takes new server state. The field is never replaced, so it keeps its text and the focus.
  update(name) {
    // A list that was requested before a save may arrive after it.
    if (name.history.length < this.name.history.length) return;
    this.name = name;
    setChildren(this.examples, renderExamples(name, this.rowContext));
    this.renderState();
  }

  setTypedText(text, expected = this.pendingEdit?.expected ?? this.name.decided) {
    const edit = text.trim() ? { text, expected } : null;
    this.rowContext.typedForms.replaceEdit(this.name.key, this.pendingEdit, edit);
    this.pendingEdit = edit;
    if (this.field.value !== text) this.field.value = text;
    this.renderState();
  }

  startEditing(text) {
    this.setTypedText(text);
    this.field.focus();
  }

  discardTypedText() {
    this.discardedText = this.pendingEdit?.text;
    this.setTypedText("");
  }

  approveTypedText() {
    if (!this.pendingEdit) return;
    const { text, expected } = this.pendingEdit;
    return this.submitOperation({ ...createApproval(text.trim()), typedText: text }, expected);
  }

  async submitOperation(operation, expected = this.name.decided) {
    if (this.isSaving) return;
    const { run, onStatusChange } = this.rowContext;
    const { key, status: oldStatus } = this.name;
    Object.assign(this, { isSaving: true, conflictingOperation: null, errorMessage: "" });
    this.renderState();
    try {
      const forms = operation.apply(expected);
      this.name = await postWithAuthor("name", { run, key, forms, expected });
      this.rebaseTypedText(operation, expected);
    } catch (error) {
      if (error.status === 409) [this.name, this.conflictingOperation] = [error.body.row, operation];
      else this.errorMessage = `Not saved. ${error.message}`;
    }
    this.isSaving = false;
    this.renderState();
    onStatusChange(oldStatus, this.name.status);
  }

  // Text that was not submitted, or was typed during the request, stays unsaved.
  rebaseTypedText(operation, previousDecided) {
    const edit = this.pendingEdit;
    if (!edit) return;
    if (edit.text === operation.typedText) this.setTypedText("");
    else if (operation.typedText || isSameDecision(edit.expected, previousDecided))
      this.setTypedText(edit.text, this.name.decided);
  }

  renderState() {
    const hadFocus = this.element.contains(document.activeElement);
    const state = this.isSaving ? "saving" : this.pendingEdit ? "unsaved" : this.name.status;
    this.element.dataset.state = state;
    setChildren(this.head, this.renderHead(state));
    setChildren(
      this.forms,
      this.name.forms.map((form) => this.renderForm(form)),
    );
    setChildren(
      this.typedActions,
      this.pendingEdit
        ? [
            this.createAction("Approve", () => this.approveTypedText(), ".accept"),
            this.createAction("Discard", () => this.discardTypedText()),
          ]
        : this.discardedText &&
            this.createAction("Undo discard", () => this.startEditing(this.discardedText)),
    );
    setChildren(
      this.footer,
      this.errorMessage && createElement("p.error", { role: "alert" }, this.errorMessage),
      this.conflictingOperation && this.renderConflict(this.conflictingOperation),
      renderWarning(this.name),
      this.name.history.length > 0 && this.renderUndo(),
    );
    if (hadFocus && !this.element.contains(document.activeElement))
      this.element.focus({ preventScroll: true });
  }

  renderHead(state) {
    const { label, termId, isTerm, verseCount, history } = this.name;
    return [
      createElement("b", { dir: "auto" }, label),
      isTerm && createElement("small", {}, "term ", createElement("bdi", {}, termId)),
      createElement("small.state", {}, state === "saving" ? "saving…" : state),
      createElement("small", {}, verseCount ? formatVerseCount(verseCount) : "not in this draft"),
      history.length > 0 && createElement("small", {}, renderChangeAuthor(history[0])),
    ];
  }

  // The second click of a double click is ignored: another button may be under the pointer by then.
  createAction(label, action, classSelector = "") {
    const button = createButton(label, (event) => event.detail > 1 || action(), classSelector);
    button.disabled = this.isSaving;
    return button;
  }

  renderForm(formDetails) {
    const { form, status } = formDetails;
    const createSubmitter = (text, operation, classSelector) => {
      const button = this.createAction(text, () => this.submitOperation(operation), classSelector);
      button.ariaLabel = operation.label;
      return button;
    };
    return createElement(
      "div.name-form",
      { "data-status": status },
      createElement(
        "span",
        {},
        createElement("bdi", this.rowContext.script, form),
        createElement("small", {}, describeForm(formDetails, this.name.isTerm)),
      ),
      createElement(
        "div.actions",
        {},
        status !== "approved" && createSubmitter("Approve", createApproval(form), ".accept"),
        status !== "rejected" && createSubmitter("Reject", createRejection(form)),
        status && createSubmitter("Withdraw", createWithdrawal(form)),
        !this.pendingEdit && this.createAction("Edit", () => this.startEditing(form)),
      ),
    );
  }

  renderConflict(operation) {
    const { history, decided } = this.name;
    const keepTheirs = () => {
      this.conflictingOperation = null;
      if (operation.typedText) this.discardTypedText();
      this.renderState();
    };
    return createElement(
      "div.conflict",
      { role: "alert" },
      createElement(
        "p",
        {},
        createElement("b", {}, `${history[0]?.author ?? "Someone"} has changed this to: `),
        renderDecisions(decided, this.rowContext.script),
        ". Yours was not saved.",
      ),
      createElement(
        "div.actions",
        {},
        this.createAction("Keep theirs", keepTheirs),
        this.createAction(`${operation.label} anyway`, () => this.submitOperation(operation)),
      ),
    );
  }

  renderUndo() {
    const submitOperation = (operation) => this.submitOperation(operation);
    const undo = createReplacement("Undo", this.name.history[0].previous_forms);
    return createElement(
      "div.name-undo",
      {},
      createElement(
        "details",
        { open: this.isHistoryOpen, ontoggle: (event) => (this.isHistoryOpen = event.target.open) },
        createElement("summary", {}, "History"),
        renderHistory(this.name, this.rowContext.script, submitOperation),
      ),
      this.createAction("Undo", () => submitOperation(undo)),
    );
  }
}
