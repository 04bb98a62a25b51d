// Every request to the server goes through this module, which also notices when the server is lost.

import { Signal } from "./signal.js";

const CONFLICT = 409;
const NO_REPLY = 0;

export const connection = { isLost: false, changed: new Signal() };

class RequestError extends Error {
  /** @param {string} message @param {number} status */
  constructor(message, status) {
    super(message);
    this.status = status;
  }
}

/**
 * Tells whether the server dropped a request in favor of a newer one.
 * @param {unknown} error
 */
export const isSuperseded = (error) => error instanceof RequestError && error.status === CONFLICT;

/** @param {unknown} error */
export const messageOf = (error) => (error instanceof Error ? error.message : String(error));

/** @param {boolean} isLost */
export function setLost(isLost) {
  if (connection.isLost === isLost) return;
  connection.isLost = isLost;
  connection.changed.emit();
}

/** @param {string} path @param {RequestInit} options */
async function request(path, options = {}) {
  const response = await fetch(`api/${path}`, options).catch((error) => {
    if (options.signal?.aborted) throw error;
    setLost(true);
    throw new RequestError("The server does not answer.", NO_REPLY);
  });
  if (response.ok) return response;
  const reply = await response.json().catch(() => ({}));
  throw new RequestError(reply.error ?? `The server answered with status ${response.status}.`, response.status);
}

/** @param {string} path */
export const get = async (path) => (await request(path)).json();

/** @param {string} path @param {object} body */
export async function post(path, body = {}) {
  const headers = { "Content-Type": "application/json" };
  return (await request(path, { method: "POST", headers, body: JSON.stringify(body) })).json();
}

/**
 * Returns float32 samples, and their revision if it is stated.
 * @param {string} path @param {AbortSignal} [signal]
 */
export async function getSamples(path, signal) {
  const response = await request(path, { signal });
  const revision = response.headers.get("X-Revision");
  return { values: new Float32Array(await response.arrayBuffer()), revision: revision ? Number(revision) : null };
}
