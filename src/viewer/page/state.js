// This module holds the latest state that the server has sent.

import { get, setLost } from "./api.js";
import { Signal } from "./signal.js";

/** @type {VolumeState} */
let current;

export const stateChanged = new Signal();

export const state = () => current;

/** Only modules that are loaded for a scan may call this. */
export const scan = () => /** @type {ScanState} */ (current);

/**
 * Replies can overtake each other, so only a newer revision is taken.
 * @param {VolumeState} next
 */
export function accept(next) {
  if (current && next.revision <= current.revision) return;
  current = next;
  stateChanged.emit();
}

/** Fetches the state, which another tab may have changed. A server that gives none counts as lost. */
export async function refresh() {
  const next = await get("state").catch(() => null);
  if (next) accept(next);
  setLost(!next);
}
