// The Names page: a run's names and key terms, with filters and a search.

import { buildHash, getJson, getScriptAttributes, runJob, serverEvents } from "./api.js";
import { createButton, createElement, createNote, setChildren } from "./dom.js";
import { TypedForms } from "./names_storage.js";
import { NameRow } from "./names_row.js";

const PAGE_SIZE = 30;
const STATUS_LABELS = {
  "": "All",
  rejected: "Rejected",
  undecided: "Undecided",
  approved: "Approved",
};
const KIND_LABELS = { "": "Names and terms", names: "Names", terms: "Key terms" };
const SCOPE_LABELS = { "": "In this draft", lexicon: "Whole lexicon" };

export async function renderNames(pageContext) {
  const list = new NameList(pageContext);
  if (await list.loadMatches()) return list.element;
  const { run, renderPage, signal } = pageContext;
  // The job may have been started before a reload, or in another browser.
  serverEvents.addEventListener("jobend", renderPage, { signal });
  const buildLexicon = () => runJob("lexicon", { run });
  return [
    createNote("The names of this translation have not been found yet."),
    createButton("Find the names", buildLexicon, ".accept"),
  ];
}

class NameList {
  constructor({ run, route, target, catalog, editions }) {
    const { search = "", status = "", kind = "", scope = "" } = route;
    Object.assign(this, { run, filters: { search, status, kind, scope }, latestRequestId: 0 });
    this.typedForms = new TypedForms(catalog, target.edition);
    this.rowContext = {
      run,
      editions,
      script: getScriptAttributes(target),
      typedForms: this.typedForms,
      onStatusChange: (oldStatus, newStatus) => this.moveCount(oldStatus, newStatus),
    };
    // A row outlives a change of filters, and so does its request, its conflict or its undo.
    this.rowsByKey = new Map();
    this.statusButtons = Object.keys(STATUS_LABELS).map((value) =>
      createButton("", () => this.setFilter("status", value), ".chip"),
    );
    this.rows = createElement("div", { onkeydown: (event) => this.moveFocus(event) });
    this.summary = createNote();
    this.moreButton = createButton("Show more", () => this.showMore());
    this.element = createElement(
      "div.names",
      {},
      createElement(
        "div.toolbar",
        {},
        createElement("input", {
          id: "search",
          type: "search",
          dir: "auto",
          value: search,
          placeholder: "Find any spelling",
          "aria-label": "Find a name or term",
          oninput: (event) => this.setFilter("search", event.target.value.trim()),
        }),
        this.createSelect("kind", "Kind", KIND_LABELS),
        this.createSelect("scope", "Scope", SCOPE_LABELS),
        createElement("div.actions", { role: "group", "aria-label": "Status" }, this.statusButtons),
      ),
      createNote("The most urgent come first. Redraft on the Review page to apply your decisions."),
      this.rows,
      createElement("div.names-footer", {}, this.summary, this.moreButton),
    );
  }

  createSelect(filter, label, optionLabels) {
    return createElement(
      "select",
      { "aria-label": label, onchange: (event) => this.setFilter(filter, event.target.value) },
      Object.entries(optionLabels).map(([value, text]) =>
        createElement("option", { value, selected: value === this.filters[filter] }, text),
      ),
    );
  }

  setFilter(filter, value) {
    this.filters[filter] = value;
    history.replaceState(null, "", buildHash({ [filter]: value }));
    return this.loadMatches();
  }

  // Returns false if the lexicon has not been built. A newer request supersedes this one.
  async loadMatches() {
    const requestId = ++this.latestRequestId;
    const { built, counts, keys } = await getJson("names", { run: this.run, ...this.filters });
    if (!built || requestId !== this.latestRequestId) return built;
    // Unsaved text comes first, even if a filter would hide it.
    const unsavedKeys = this.filters.search ? [] : this.typedForms.listKeys();
    const orderedKeys = [...new Set([...unsavedKeys, ...keys])];
    const elements = await this.loadRows(orderedKeys.slice(0, PAGE_SIZE));
    if (requestId !== this.latestRequestId) return true;
    Object.assign(this, { counts, remainingKeys: orderedKeys.slice(PAGE_SIZE) });
    setChildren(this.rows, elements);
    this.renderCounts();
    return true;
  }

  async loadRows(keys) {
    const names = keys.length ? await getJson("name-rows", { run: this.run, key: keys }) : [];
    return names.map((name) => {
      if (this.rowsByKey.has(name.key)) this.rowsByKey.get(name.key).update(name);
      else this.rowsByKey.set(name.key, new NameRow(name, this.rowContext));
      return this.rowsByKey.get(name.key).element;
    });
  }

  async showMore() {
    const keys = this.remainingKeys;
    const elements = await this.loadRows(keys.slice(0, PAGE_SIZE));
    if (keys !== this.remainingKeys) return;
    this.remainingKeys = keys.slice(PAGE_SIZE);
    this.rows.append(...elements);
    if (document.activeElement === this.moreButton) elements[0]?.focus();
    this.renderCounts();
  }

  moveCount(oldStatus, newStatus) {
    if (!this.counts[oldStatus]) return;
    this.counts[oldStatus] -= 1;
    this.counts[newStatus] = (this.counts[newStatus] ?? 0) + 1;
    this.renderCounts();
  }

  renderCounts() {
    const totalCount = Object.values(this.counts).reduce((sum, count) => sum + count, 0);
    Object.entries(STATUS_LABELS).forEach(([status, label], index) => {
      const button = this.statusButtons[index];
      button.textContent = `${label} ${status ? (this.counts[status] ?? 0) : totalCount}`;
      button.ariaPressed = status === this.filters.status;
    });
    const shownCount = this.rows.childElementCount;
    this.summary.textContent = shownCount
      ? `Showing ${shownCount} of ${shownCount + this.remainingKeys.length}.`
      : "No name or term matches.";
    this.moreButton.hidden = !this.remainingKeys.length;
  }

  moveFocus(event) {
    const sibling = { ArrowDown: "nextElementSibling", ArrowUp: "previousElementSibling" }[
      event.key
    ];
    if (!sibling || !event.target.matches("article")) return;
    event.preventDefault();
    event.target[sibling]?.focus();
  }
}
