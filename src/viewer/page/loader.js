import { getSamples, isSuperseded, messageOf } from "./api.js";
import { covers, planeOf, samplesOf } from "./lattice.js";
import { Picture } from "./picture.js";
import { refresh } from "./state.js";
import { Signal } from "./signal.js";

/** @typedef {{source: Source, region: Region}} Wish */

/** A request is cancelled once another picture has been wanted for this long. */
const PATIENCE_MS = 200;

/** @type {Set<Loader>} */
const busyLoaders = new Set();

export const loadingChanged = new Signal();

export const isLoading = () => busyLoaders.size > 0;

/** @param {Wish | null} held @param {Wish} wish */
const satisfies = (held, wish) => held?.source === wish.source && covers(held.region, wish.region);

/**
 * Fetches a picture. Returns null if the server has other settings by now than the source describes.
 * @param {Wish} wish @param {number[]} axes The axes across, up and normal to the plane.
 * @param {{name: string, signal: AbortSignal}} [pane] The server cancels an older request for a pane of this name.
 */
export async function fetchPicture({ source, region }, [across, up, normal], pane) {
  const path = source.path(normal, region) + (pane ? `&pane=${pane.name}` : "");
  const { values, revision } = await getSamples(path, pane?.signal);
  const lattice = samplesOf(planeOf(source.lattice, [across, up]), region);
  const isCurrent = (revision ?? source.revision) === source.revision;
  if (!isCurrent || values.length !== lattice.size[0] * lattice.size[1]) return null;
  return new Picture(values, lattice, source, region);
}

/** A loader fetches the pictures of one pane. It has one request in flight, and then asks for the latest wish. */
export class Loader {
  /**
   * The picture stays until the next one has arrived.
   * @type {Picture | null}
   */
  picture = null;
  /**
   * The backdrop is an earlier, wider picture of the same plane, which shows during a pan.
   * @type {Picture | null}
   */
  backdrop = null;
  error = "";
  /** @type {Wish | null} */
  #wish = null;
  /** @type {Wish | null} */
  #failed = null;
  /** @type {Wish & {abort: AbortController} | null} */
  #request = null;
  #timer = 0;

  /** @param {string} name @param {number[]} axes @param {() => void} onArrival */
  constructor(name, axes, onArrival) {
    this.name = name;
    this.axes = axes;
    this.onArrival = onArrival;
  }

  get isBusy() {
    return this.#request !== null;
  }

  /** @param {Wish | null} wish A pane that is hidden wishes for nothing. */
  want(wish) {
    this.#wish = wish;
    clearTimeout(this.#timer);
    if (!this.#request) this.#advance();
    else if (!wish || !satisfies(this.#request, wish)) this.#timer = setTimeout(() => this.#advance(), PATIENCE_MS);
  }

  forgetFailure() {
    this.#failed = null;
  }

  #advance() {
    clearTimeout(this.#timer);
    this.#request?.abort.abort();
    const wish = this.#wish;
    if (wish && !satisfies(this.#failed, wish)) this.error = "";
    const isNeeded = wish && !satisfies(this.picture, wish) && !satisfies(this.#failed, wish);
    this.#request = isNeeded ? { ...wish, abort: new AbortController() } : null;
    if (this.#request) void this.#load(this.#request);
    if (this.isBusy === busyLoaders.has(this)) return;
    if (this.isBusy) busyLoaders.add(this);
    else busyLoaders.delete(this);
    loadingChanged.emit();
  }

  /** @param {Wish & {abort: AbortController}} request */
  async #load(request) {
    const { signal } = request.abort;
    try {
      const picture = await fetchPicture(request, this.axes, { name: this.name, signal });
      if (picture) this.#keep(picture);
      else await this.#fail(request, "The picture does not match the settings.");
    } catch (error) {
      if (isSuperseded(error)) await new Promise((resolve) => setTimeout(resolve, PATIENCE_MS));
      else if (!signal.aborted) await this.#fail(request, messageOf(error));
    }
    if (signal.aborted) return;
    this.#request = null;
    this.#advance();
    this.onArrival();
  }

  /**
   * A failure usually means that the settings have changed, so the state is fetched.
   * @param {Wish} wish @param {string} reason
   */
  async #fail(wish, reason) {
    await refresh();
    this.#failed = wish;
    this.error = reason;
  }

  /** @param {Picture} picture */
  #keep(picture) {
    const isWider = (/** @type {Picture | null} */ old) =>
      satisfies(old, { source: picture.source, region: { ...picture.region, step: Infinity } });
    this.backdrop = [this.backdrop, this.picture].find(isWider) ?? null;
    this.picture = picture;
  }
}
