// This module sends changes of flags to the server one at a time, so that a refusal belongs to one change.

import { isSuperseded, messageOf, post } from "./api.js";
import { isLoading, loadingChanged } from "./loader.js";
import { accept } from "./state.js";
import { Signal } from "./signal.js";

/** @typedef {{changes: Changes, isPaced: boolean}} Entry */

/**
 * The first entry is on its way to the server, and the others wait.
 * @type {Entry[]}
 */
let queue = [];

/**
 * A refusal is kept under the first flag of its change.
 * @type {Map<string, {text: string | null, reason: string}>}
 */
export const refusals = new Map();

/** This signal is emitted when a change is queued, accepted or refused. */
export const queueChanged = new Signal();

export const pendingFlags = () => queue.flatMap((entry) => Object.keys(entry.changes));

export const isSettled = () => queue.length === 0;

export const whenSettled = () => queueChanged.until(isSettled);

/**
 * Queues a change, in place of any waiting change of the same flags. A paced change comes from a slider, and waits
 * for the pictures of the change before it. Any other change also cancels a running change of the same flags.
 * @param {Changes} changes
 */
export function change(changes, isPaced = false) {
  const running = queue[0];
  const isReplaced = (/** @type {Entry} */ entry) => Object.keys(entry.changes).every((flag) => flag in changes);
  queue = queue.filter((entry) => (isPaced && entry === running) || !isReplaced(entry));
  queue.push({ changes, isPaced });
  for (const flag of Object.keys(changes)) refusals.delete(flag);
  if (queue[0] !== running) void send(queue[0]);
  queueChanged.emit();
}

/**
 * Forgets the refused text of a flag.
 * @param {string} flag
 */
export function dismissRefusal(flag) {
  refusals.delete(flag);
  queueChanged.emit();
}

/** @param {Entry} entry */
async function send(entry) {
  if (entry.isPaced) await loadingChanged.until(() => !isLoading());
  if (queue[0] !== entry) return;
  try {
    await apply(entry.changes);
  } catch (error) {
    if (queue[0] === entry && !isSuperseded(error)) await refuse(entry.changes, messageOf(error));
  }
  if (queue[0] !== entry) return;
  queue.shift();
  if (queue.length > 0) void send(queue[0]);
  queueChanged.emit();
}

/** @param {Changes} changes */
async function apply(changes) {
  accept(await post("settings", { changes }));
  for (const flag of Object.keys(changes)) refusals.delete(flag);
}

/**
 * Records a refusal. Some flags are valid only together, such as a cone beam and its distances, so the change is
 * also tried with the texts that were refused before it.
 * @param {Changes} changes @param {string} reason
 */
async function refuse(changes, reason) {
  const [[flag, text]] = Object.entries(changes);
  refusals.set(flag, { text, reason });
  if (refusals.size === 1) return;
  const refused = Object.fromEntries([...refusals].map(([name, refusal]) => [name, refusal.text]));
  await apply({ ...refused, ...changes }).catch(() => {});
}
