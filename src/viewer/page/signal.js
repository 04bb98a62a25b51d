/** A signal tells its listeners that something has changed. */
export class Signal {
  /** @type {Set<() => void>} */
  #listeners = new Set();

  /** @param {() => void} listener */
  listen(listener) {
    this.#listeners.add(listener);
  }

  /**
   * Calls the listener now as well as at every change.
   * @param {() => void} listener
   */
  follow(listener) {
    this.listen(listener);
    listener();
  }

  emit() {
    for (const listener of [...this.#listeners]) listener();
  }

  /**
   * Resolves as soon as the condition holds.
   * @param {() => boolean} condition @returns {Promise<void>}
   */
  until(condition) {
    return new Promise((resolve) => {
      const check = () => {
        if (!condition()) return;
        this.#listeners.delete(check);
        resolve();
      };
      this.follow(check);
    });
  }
}
