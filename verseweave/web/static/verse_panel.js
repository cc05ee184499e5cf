// The area under a verse that shows a word's alternatives or the verse's history.

import { createElement, setChildren } from "./dom.js";

export class VersePanel {
  element = createElement("div.panel");

  get isOpen() {
    return this.element.hasChildNodes();
  }

  /** Show the nodes that `nodesPromise` gives, unless the panel is closed or reopened first. */
  async open(nodesPromise, takesFocus) {
    const opener = document.activeElement;
    this.nodesPromise = nodesPromise;
    const nodes = await nodesPromise;
    if (this.nodesPromise !== nodesPromise) return;
    setChildren(this.element, nodes);
    this.opener = opener;
    if (takesFocus && document.activeElement === opener) {
      this.element.querySelector("button")?.focus();
    }
  }

  close() {
    const hadFocus = this.element.contains(document.activeElement);
    this.nodesPromise = null;
    setChildren(this.element);
    if (!hadFocus) return;
    const row = this.element.closest("article");
    (row.contains(this.opener) ? this.opener : row).focus();
  }

  /** Close the panel if `inputs`, the data that it describes, differ from the last call's. */
  closeIfChanged(inputs) {
    if (this.inputsJson !== JSON.stringify(inputs)) this.close();
    this.inputsJson = JSON.stringify(inputs);
  }
}
