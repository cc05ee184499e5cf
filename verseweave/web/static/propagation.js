// Applies a corrected word to the run's other drafts, after a preview, and undoes that.

import { getJson, getScriptAttributes, postJson, postWithAuthor } from "./api.js";
import { createButton, createElement, createNote, setChildren } from "./dom.js";
import { listUnsavedEdits } from "./pending_edits.js";

const formatCount = (count, noun) => `${count} ${noun}${count === 1 ? "" : "s"}`;
const describeSkipped = (count) =>
  count > 0 && ` ${formatCount(count, "verse")} had changed meanwhile and ${count === 1 ? "was" : "were"} left out.`;

// A second click during the request must not repeat it.
function createRequestButton(label, sendRequest, classSelector) {
  const onclick = async () => {
    if (button.ariaDisabled) return;
    button.ariaDisabled = "true";
    await sendRequest().finally(() => (button.ariaDisabled = null));
  };
  const button = createButton(label, onclick, classSelector);
  return button;
}

// One replacement, as an offer, a preview or a result.
class Propagation {
  constructor(pageContext, replacement) {
    this.pageContext = pageContext;
    this.request = { run: pageContext.run, old: replacement.old, new: replacement.new };
    this.script = getScriptAttributes(pageContext.target);
    this.element = createElement("div.propagation", { tabindex: -1 });
  }

  render(summary, ...children) {
    const hasFocus = this.element.contains(document.activeElement);
    const [oldWord, newWord] = [this.request.old, this.request.new].map((text) =>
      createElement("bdi.word", this.script, text),
    );
    const heading = createElement("p", {}, oldWord, " → ", newWord, ": ", summary);
    setChildren(this.element, heading, children);
    if (hasFocus) this.element.focus({ preventScroll: true });
    return this.element;
  }

  renderActions(...buttons) {
    return createElement("div.actions", {}, buttons);
  }

  renderPreviewButton(label) {
    return createRequestButton(label, () => this.showPreview());
  }

  showOffer(count) {
    return this.render(
      `the old word is in ${formatCount(count, "other draft")}.`,
      this.renderActions(this.renderPreviewButton("Preview")),
    );
  }

  async showPreview() {
    const { count, verses } = await postJson("propagation/preview", this.request);
    if (!count) return this.render("no draft has the old word now.");
    const unsavedIds = new Set(listUnsavedEdits(this.pageContext));
    const checkboxes = verses.map(({ id, was_deselected }) =>
      createElement("input", {
        type: "checkbox",
        checked: !was_deselected && !unsavedIds.has(id),
        disabled: unsavedIds.has(id),
      }),
    );
    const isSelected = (_, index) => checkboxes[index].checked;
    const isDeselected = (_, index) => !checkboxes[index].checked && !checkboxes[index].disabled;
    const applyButton = createRequestButton(
      "",
      () => this.apply(verses.filter(isSelected), verses.filter(isDeselected), count > verses.length),
      ".accept",
    );
    const updateButton = () => {
      const selectedCount = verses.filter(isSelected).length;
      applyButton.textContent = `Replace in ${formatCount(selectedCount, "draft")}`;
      applyButton.disabled = !selectedCount;
    };
    const toggleAll = () => {
      const isChecked = !verses.some(isSelected);
      for (const checkbox of checkboxes) checkbox.checked = isChecked && !checkbox.disabled;
      updateButton();
    };
    updateButton();
    const rows = verses.map((verse, index) => this.renderVerse(verse, checkboxes[index]));
    return this.render(
      count > verses.length ? `the first ${verses.length} of ${count} drafts.` : "choose the drafts.",
      createElement("div.preview", { onchange: updateButton }, rows),
      createNote("These verses will still need checking. A redraft will leave them as they are."),
      this.renderActions(
        applyButton,
        createButton("All or none", toggleAll),
        createButton("Cancel", () => this.showOffer(count)),
      ),
    );
  }

  renderVerse({ ref, segments }, checkbox) {
    const text = segments.map(([unchangedText, oldText, newText]) => [
      unchangedText,
      oldText && [createElement("del", {}, oldText), createElement("ins", {}, ` ${newText}`)],
    ]);
    return createElement(
      "label",
      {},
      checkbox,
      createElement("small", {}, ref, checkbox.disabled && " has unsaved text, and is left out"),
      createElement("span", this.script, text),
    );
  }

  async apply(selectedVerses, deselectedVerses, hasMore) {
    // Typing may have begun since the preview.
    const unsavedIds = new Set(listUnsavedEdits(this.pageContext));
    const verses = selectedVerses.filter(({ id }) => !unsavedIds.has(id));
    const result = await postWithAuthor("propagation/apply", {
      ...this.request,
      texts: Object.fromEntries(verses.map(({ id, text }) => [id, text])),
      deselected: deselectedVerses.map(({ id }) => id),
    });
    const skippedCount = selectedVerses.length - result.changed_count;
    this.render(
      [`replaced in ${formatCount(result.changed_count, "draft")}.`, describeSkipped(skippedCount)],
      this.renderActions(
        result.changed_count > 0 && this.renderUndoButton(result.version),
        (hasMore || skippedCount > 0) && this.renderPreviewButton("Preview the rest"),
      ),
    );
    await this.pageContext.refresh();
  }

  renderUndoButton(version) {
    return createRequestButton("Undo the replacement", async () => {
      const result = await postWithAuthor("propagation/undo", { run: this.request.run, version });
      const summary = `undone in ${formatCount(result.changed_count, "draft")}.`;
      this.render(
        [summary, describeSkipped(result.skipped_count)],
        this.renderActions(this.renderPreviewButton("Preview")),
      );
      await this.pageContext.refresh();
    });
  }
}

// Fills `container` with an offer for each word that was corrected. It never takes the focus.
export async function offerPropagation({ container, pageContext, draftText, acceptedText }) {
  setChildren(container);
  if (!draftText || draftText === acceptedText) return;
  const request = { run: pageContext.run, draft: draftText, text: acceptedText };
  const offers = await postJson("propagation/offers", request);
  setChildren(
    container,
    offers.map((offer) => new Propagation(pageContext, offer).showOffer(offer.count)),
  );
}

// The target's earlier replacements, by anyone, each with its undo. They are fetched on opening.
export function renderPropagationHistory(pageContext) {
  const list = createElement("div");
  const renderEntry = (entry) => {
    const propagation = new Propagation(pageContext, entry);
    return propagation.render(
      `replaced by ${entry.author}, ${new Date(entry.time).toLocaleString()}.`,
      propagation.renderActions(propagation.renderUndoButton(entry.version)),
    );
  };
  const ontoggle = async ({ target }) => {
    if (!target.open) return;
    const entries = await getJson("propagation/history", { run: pageContext.run });
    setChildren(list, entries.length ? entries.map(renderEntry) : createNote("There are none."));
  };
  const summary = createElement("summary", {}, "Words replaced in several drafts");
  return createElement("details.propagations", { ontoggle }, summary, list);
}
