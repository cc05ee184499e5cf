// The sample is fetched once. Replacing drafts after a redraft would reveal which run made them.

import { getJson, getScriptAttributes, postWithAuthor } from "./api.js";
import { createButton, createElement, createNote, setChildren } from "./dom.js";
import { renderRatingSummary } from "./rating_summary.js";
import { formatCount } from "./record_table.js";

const QUESTIONS = {
  names: "Are the names right?",
  places: "Are they in the right places?",
  meaning: "Is the meaning right?",
};

function renderQuestion(name, storedAnswer) {
  const createChoice = (label, answer) => {
    const checked = answer === storedAnswer;
    const attributes = { type: "radio", name, value: label, required: true, checked };
    return createElement("label", {}, createElement("input", attributes), label);
  };
  return createElement(
    "fieldset",
    {},
    createElement("legend", {}, QUESTIONS[name]),
    createChoice("Yes", true),
    createChoice("No", false),
  );
}

class RatingSession {
  element = createElement("div.rating");
  // The indices of the items that "Back" returns to, the most recent last.
  #backStack;
  // The index of the item that is shown, or -1 for the summary.
  #index = -1;
  #isSaving = false;

  constructor({ run, target, editions }, { items, source, runCount }) {
    Object.assign(this, { run, target, items, runCount, source: editions[source] });
    this.#backStack = [...items.keys()].filter((index) => items[index].answers);
  }

  // Return the first unrated item after the current one, wrapping round to the skipped ones.
  findNextIndex() {
    const indices = [...this.items.keys()].filter((index) => !this.items[index].answers);
    const otherIndices = indices.filter((index) => index !== this.#index);
    return otherIndices.find((index) => index > this.#index) ?? otherIndices[0] ?? -1;
  }

  async show(index) {
    const content = index < 0 ? await this.#renderSummary() : this.#renderItem(this.items[index]);
    this.#index = index;
    setChildren(this.element, this.#renderProgress(), content);
    this.element.querySelector("input, h2[tabindex]").focus({ preventScroll: true });
    if (this.element.getBoundingClientRect().top < 0) this.element.scrollIntoView();
  }

  #advance(index) {
    if (this.#index >= 0) this.#backStack.push(this.#index);
    return this.show(index);
  }

  async #save(event, item) {
    event.preventDefault();
    if (this.#isSaving) return;
    const answers = Object.fromEntries(
      [...new FormData(event.target)].map(([name, value]) => [name, value === "Yes"]),
    );
    this.#isSaving = true;
    try {
      await postWithAuthor("rate", { item: item.item, ...answers });
      item.answers = answers;
      if (this.items[this.#index] === item) await this.#advance(this.findNextIndex());
    } finally {
      this.#isSaving = false;
    }
  }

  #renderProgress() {
    const [value, max] = [this.items.filter((item) => item.answers).length, this.items.length];
    return [
      createElement("progress", { value, max, "aria-label": "Rated drafts" }),
      createNote(
        `You have rated ${value} of ${formatCount(max, "draft")}. `,
        this.runCount > 1
          ? `They are from ${this.runCount} runs, and you are not told which made a draft.`
          : "No other run has these verses, so this rating is not blind.",
      ),
    ];
  }

  #createBackButton() {
    const button = createButton("Back", () => this.show(this.#backStack.pop()));
    button.disabled = !this.#backStack.length;
    return button;
  }

  #renderItem(item) {
    return [
      createElement("h2", {}, item.ref, item.answers && createElement("small", {}, " rated")),
      createElement("small", {}, this.source.edition),
      createElement("p", getScriptAttributes(this.source), item.source),
      createElement("p.text", getScriptAttributes(this.target), item.draft),
      createElement(
        "form",
        { onsubmit: (event) => this.#save(event, item) },
        Object.keys(QUESTIONS).map((name) => renderQuestion(name, item.answers?.[name])),
        createElement(
          "div.actions",
          {},
          createElement("button.accept", {}, "Save"),
          createButton("Skip", () => this.#advance(this.findNextIndex())),
          this.#createBackButton(),
          createButton("Summary", () => this.#advance(-1), ".last"),
        ),
      ),
    ];
  }

  // Results by run reveal which run made a rated draft, so an unfinished rater must ask for them.
  async #renderSummary() {
    const isUnfinished = this.items.some((item) => !item.answers);
    const results = createElement("div");
    const showResults = async () => {
      setChildren(results, await renderRatingSummary(this.run));
      results.querySelector("h2").focus();
    };
    if (isUnfinished && this.runCount > 1) {
      setChildren(
        results,
        createElement("h2", { tabindex: -1 }, "You have not finished"),
        createElement("p", {}, "The results name the runs, and can show which made the drafts you rated."),
        createButton("Show the results anyway", showResults),
      );
    } else await showResults();
    const continueRating = () => this.show(this.findNextIndex());
    return [
      results,
      createElement(
        "div.actions",
        {},
        isUnfinished && createButton("Continue rating", continueRating, ".accept"),
        this.#createBackButton(),
      ),
    ];
  }
}

export async function renderRate(pageContext) {
  const authorField = document.querySelector("#author");
  const rater = authorField.value.trim();
  let element = createNote("Type your name above, then press Enter. It is stored with your ratings.");
  if (rater) {
    const sample = await getJson("rating/sample", { run: pageContext.run, rater });
    const session = new RatingSession(pageContext, sample);
    await session.show(session.findNextIndex());
    element = session.element;
  }
  const renderForNewRater = () => element.isConnected && pageContext.renderPage();
  authorField.addEventListener("change", renderForNewRater, { once: true });
  return element;
}
