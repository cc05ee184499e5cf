// Typed text that the server does not have, and discarded text, stored in the browser.
//
// Each page load writes its own localStorage key for a verse, so tabs never overwrite each other.
// sessionStorage has a copy of the tab's own edit, which identifies it after a reload.

const MAX_DISCARDED_TEXTS = 20;
const WRITER_ID = crypto.getRandomValues(new Uint32Array(2)).join("-");

const buildScope = ({ catalog, target }) => `${catalog} ${target.edition}`;
const readJson = (storage, key) => JSON.parse(storage.getItem(key));
const listKeys = (prefix) => Object.keys(localStorage).filter((key) => key.startsWith(prefix));
const notifyChange = () => dispatchEvent(new Event("unsavededitschange"));

function removeIfEqual(storage, key, value) {
  if (storage.getItem(key) === JSON.stringify(value)) storage.removeItem(key);
}

// Earlier releases stored one edit for each verse, without the catalog's id.
function migrateEdits(pageContext) {
  for (const oldKey of listKeys(`typed ${pageContext.target.edition} `)) {
    const key = `edit ${buildScope(pageContext)} ${oldKey.split(" ").at(-1)} 0`;
    localStorage.setItem(key, JSON.stringify({ ...readJson(localStorage, oldKey), key, time: 0 }));
    localStorage.removeItem(oldKey);
  }
}

/** Return the ids of the verses of `pageContext.target` that have unsaved text in any tab. */
export function listUnsavedEdits(pageContext) {
  migrateEdits(pageContext);
  const keys = listKeys(`edit ${buildScope(pageContext)} `);
  return [...new Set(keys.map((key) => key.split(" ").at(-2)))];
}

// If another tab removes this tab's edit, store it again: it must outlive this tab.
addEventListener("storage", ({ key, oldValue, newValue }) => {
  if (!key?.startsWith("edit ")) return;
  const verseKey = key.slice(0, key.lastIndexOf(" "));
  if (!newValue && sessionStorage.getItem(verseKey) === oldValue) {
    localStorage.setItem(key, oldValue);
  }
  notifyChange();
});

/** One verse's edit in this tab: `current` is null, or has its `text` and `was`. */
export class PendingEdit {
  constructor(pageContext, verseId) {
    migrateEdits(pageContext);
    this.verseKey = `edit ${buildScope(pageContext)} ${verseId}`;
    this.discardedKey = `discarded ${buildScope(pageContext)} ${verseId}`;
    this.current = null;
    this.isStored = true;
    this.loadEdit();
  }

  /** Load this tab's edit or, if it has none, the newest one of an open or closed tab. */
  loadEdit() {
    if (!this.isStored) return;
    this.current = readJson(sessionStorage, this.verseKey) ?? this.listEdits()[0] ?? null;
  }

  listEdits() {
    return listKeys(`${this.verseKey} `)
      .map((key) => readJson(localStorage, key))
      .sort((first, second) => second.time - first.time);
  }

  listOtherEdits() {
    return this.listEdits().filter(({ text }) => text !== this.current?.text);
  }

  /** `was` is the verse's human text when typing began, so that a conflict survives a reload. */
  saveEdit(text, was) {
    const previousEdit = this.current;
    const key = `${this.verseKey} ${WRITER_ID}`;
    this.current = { text, was, key, time: Date.now() };
    try {
      localStorage.setItem(key, JSON.stringify(this.current));
      sessionStorage.setItem(this.verseKey, JSON.stringify(this.current));
      this.isStored = true;
    } catch {
      this.isStored = false; // The storage quota is exceeded. The verse shows a warning.
      return;
    }
    if (previousEdit?.key === key) return;
    if (previousEdit) removeIfEqual(localStorage, previousEdit.key, previousEdit);
    notifyChange();
  }

  clearEdit() {
    if (!this.current) return;
    removeIfEqual(sessionStorage, this.verseKey, this.current);
    removeIfEqual(localStorage, this.current.key, this.current);
    if (!this.isStored) {
      sessionStorage.removeItem(this.verseKey);
      localStorage.removeItem(this.current.key);
    }
    Object.assign(this, { current: null, isStored: true });
    notifyChange();
  }

  /** List the discarded edits, newest first. `storedText` is the human text at the discard. */
  listDiscarded() {
    return readJson(localStorage, this.discardedKey) ?? [];
  }

  /** Add the current edit to the discarded ones. Throws if the storage quota is exceeded. */
  archiveEdit(storedText) {
    if (!this.current?.text.trim()) return;
    const { text, was } = this.current;
    const otherEdits = this.listDiscarded().filter((edit) => edit.text !== text);
    const edits = [{ text, was, storedText, time: Date.now() }, ...otherEdits];
    localStorage.setItem(this.discardedKey, JSON.stringify(edits.slice(0, MAX_DISCARDED_TEXTS)));
  }
}
