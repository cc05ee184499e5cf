// The drafter's completions of one verse. At most one request is in flight.

import { postJson } from "./api.js";

const LOADING_RETRY_MS = 700;

export class Completer {
  /** `onChange` is called after each response, and should ask for the current prefix again. */
  constructor({ run, verseId, onChange }) {
    Object.assign(this, { run, verseId, onChange, isRequesting: false });
    this.clearCache();
  }

  clearCache() {
    this.response = null;
  }

  /** Return the cached completion that `prefix` follows. If there is none, request one. */
  getCompletion(prefix) {
    const { response } = this;
    const completion =
      response &&
      prefix.startsWith(response.prefix) &&
      response.completions.find((text) => text.startsWith(prefix));
    if (completion) return completion;
    if (response?.prefix !== prefix && !this.isRequesting) this.requestCompletions(prefix);
    return null;
  }

  async requestCompletions(prefix) {
    this.isRequesting = true;
    // Typing works without completions, so a failure is not reported. The next input retries.
    const { completions, loading } = await postJson("complete", {
      run: this.run,
      id: this.verseId,
      prefix,
    }).catch(() => ({ completions: [] }));
    if (loading) await new Promise((resolve) => setTimeout(resolve, LOADING_RETRY_MS));
    this.response = loading ? null : { prefix, completions };
    this.isRequesting = false;
    this.onChange();
  }
}
