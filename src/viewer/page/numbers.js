// These functions limit numbers and write them for people.

/** @param {number} value @param {number} low @param {number} high */
export const clamp = (value, low, high) => Math.max(low, Math.min(high, value));

/**
 * Rounds to so many decimals, without trailing zeros.
 * @param {number} value @param {number} decimals
 */
export const rounded = (value, decimals) => String(Number(value.toFixed(decimals)));

/**
 * Rounds to so many significant digits, without trailing zeros.
 * @param {number} value
 */
export function significant(value, digits = 4) {
  const short = Number(value.toPrecision(digits));
  return short !== 0 && Math.abs(short) < 1e-4 ? short.toExponential() : String(short);
}

/**
 * Writes a coordinate with enough decimals to tell samples apart.
 * @param {number} value @param {number} pitch
 */
export function coordinate(value, pitch) {
  const decimals = clamp(Math.ceil(1 - Math.log10(pitch)), 0, 9);
  return Number(value.toFixed(decimals)).toFixed(decimals);
}

/**
 * Returns the greatest length of 1, 2 or 5 times a power of ten that fits the limit.
 * @param {number} limit
 */
export function roundLength(limit) {
  const power = 10 ** Math.floor(Math.log10(limit));
  return power * ([5, 2].find((factor) => factor * power <= limit) ?? 1);
}

/** @param {number} bytes */
export function bytesText(bytes) {
  const power = clamp(Math.floor(Math.log2(bytes) / 10), 0, 4);
  const amount = bytes / 1024 ** power;
  return `${rounded(amount, amount < 100 ? 1 : 0)} ${["bytes", "KiB", "MiB", "GiB", "TiB"][power]}`;
}

/** @param {number} seconds */
export function durationText(seconds) {
  if (seconds < 90) return `${rounded(Math.max(seconds, 0.1), seconds < 10 ? 1 : 0)} s`;
  return seconds < 5400 ? `${rounded(seconds / 60, 0)} min` : `${rounded(seconds / 3600, 1)} h`;
}

/** @param {number} count @param {string} noun */
export const counted = (count, noun) => `${count} ${noun}${count === 1 ? "" : "s"}`;
