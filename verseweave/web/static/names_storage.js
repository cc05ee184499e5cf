// Typed forms that the server does not have yet.
// localStorage outlives the tab. sessionStorage has this tab's copy, which no other tab can replace.

export class TypedForms {
  constructor(catalog, edition) {
    this.prefix = `name ${catalog} ${edition} `;
  }

  listKeys() {
    const storageKeys = new Set([...Object.keys(sessionStorage), ...Object.keys(localStorage)]);
    return [...storageKeys]
      .filter((storageKey) => storageKey.startsWith(this.prefix))
      .map((storageKey) => storageKey.slice(this.prefix.length))
      .sort();
  }

  readEdit(key) {
    const storageKey = this.prefix + key;
    return JSON.parse(sessionStorage.getItem(storageKey) ?? localStorage.getItem(storageKey));
  }

  // Replaces `oldEdit` by `newEdit`, either of which may be null.
  replaceEdit(key, oldEdit, newEdit) {
    for (const storage of [sessionStorage, localStorage]) {
      if (newEdit) storage.setItem(this.prefix + key, JSON.stringify(newEdit));
      else if (storage.getItem(this.prefix + key) === JSON.stringify(oldEdit))
        storage.removeItem(this.prefix + key);
    }
  }
}
