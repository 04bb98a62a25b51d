// This module keeps the grey windows, and chooses them from the values in pictures.

/** @typedef {import("./picture.js").Picture} Picture */

const SAMPLES_PER_PICTURE = 20000;
const IGNORED_TAIL = 0.002;

/** @type {Map<string, GreyWindow>} */
const windows = new Map();

/**
 * Returns the window that all sources of one kind of values share.
 * @param {string} kind
 */
export function greysFor(kind) {
  const greys = windows.get(kind) ?? { low: 0, high: 1, isSettled: false };
  windows.set(kind, greys);
  return greys;
}

/**
 * Returns a sorted sample of the finite values that are not masked.
 * @param {Picture[]} pictures
 */
export function sortedValues(pictures) {
  const kept = [];
  for (const { values, source } of pictures) {
    // A stride that is not whole does not keep to the same columns in every row.
    const stride = Math.max(1, (values.length / SAMPLES_PER_PICTURE) * Math.SQRT2);
    for (let i = 0; i < values.length; i += stride) {
      const value = values[Math.floor(i)];
      if (Number.isFinite(value) && value !== source.masked) kept.push(value);
    }
  }
  return Float32Array.from(kept).sort();
}

/**
 * Returns the range of all but the extreme values, or null if they are all equal.
 * @param {Float32Array} sorted
 */
export function usualRange(sorted) {
  for (const tail of [Math.floor(sorted.length * IGNORED_TAIL), 0]) {
    const [low, high] = [sorted[tail], sorted[sorted.length - 1 - tail]];
    if (low < high) return { low, high };
  }
  return null;
}
