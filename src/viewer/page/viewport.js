import { centerOf, extentOf } from "./lattice.js";
import { clamp } from "./numbers.js";

const LEAST_ZOOM = 0.5;
const MOST_PIXELS_PER_SAMPLE = 96;
/** A plane is fitted again when an edge has moved by more than this share of its extent. */
const REFIT_SHARE = 0.04;

/** A viewport maps places in a plane to points on the screen. Places grow upward, and points downward. */
export class Viewport {
  /** The size is in CSS pixels. */
  size = [0, 0];
  /** @type {Bounds} */
  #bounds = { low: [0, 0], high: [1, 1] };
  /**
   * These bounds fill the screen at a zoom of 1. They are null if the next bounds are to be fitted.
   * @type {Bounds | null}
   */
  #fitted = null;
  /** The finest spacing of the plane's samples limits the zoom. */
  pitch = 1;
  #zoom = 1;
  /**
   * The focus is the place in the middle of the screen, or null while the whole plane fits.
   * @type {number[] | null}
   */
  #focus = null;

  /** @param {number} margin @param {boolean} isStretched Each axis fills the screen by itself. */
  constructor(margin, isStretched) {
    this.margin = margin;
    this.isStretched = isStretched;
  }

  get bounds() {
    return this.#bounds;
  }

  /**
   * The default grid changes a little with the geometry. The picture holds still through such a change, and through
   * any change once the user has zoomed or panned.
   */
  set bounds(bounds) {
    const fitted = this.#fitted ?? bounds;
    const hasMoved = extentOf(fitted).some((length, a) => {
      const shifts = [bounds.low[a] - fitted.low[a], bounds.high[a] - fitted.high[a]];
      return shifts.some((shift) => Math.abs(shift) > REFIT_SHARE * length);
    });
    this.#fitted = hasMoved && !this.#focus ? bounds : fitted;
    this.#bounds = bounds;
  }

  /** The scale is in CSS pixels per unit of length, along each axis. */
  get scale() {
    const extent = extentOf(this.#fitted ?? this.#bounds);
    const fits = extent.map((length, a) => Math.max(this.size[a] - 2 * this.margin, 1) / length);
    return fits.map((fit) => this.#zoom * (this.isStretched ? fit : Math.min(...fits)));
  }

  get #middle() {
    return this.#focus ?? centerOf(this.#fitted ?? this.#bounds);
  }

  /** @param {number[]} place */
  toPoint(place) {
    const [scale, middle] = [this.scale, this.#middle];
    return [1, -1].map((sign, a) => this.size[a] / 2 + sign * (place[a] - middle[a]) * scale[a]);
  }

  /** @param {number[]} point */
  toPlace(point) {
    const [scale, middle] = [this.scale, this.#middle];
    return [1, -1].map((sign, a) => middle[a] + (sign * (point[a] - this.size[a] / 2)) / scale[a]);
  }

  /** @param {Bounds} bounds */
  toRectangle({ low, high }) {
    const [[left, bottom], [right, top]] = [this.toPoint(low), this.toPoint(high)];
    return { left, top, right, bottom, width: right - left, height: bottom - top };
  }

  /** @returns {Bounds} */
  get visible() {
    return { low: this.toPlace([0, this.size[1]]), high: this.toPlace([this.size[0], 0]) };
  }

  fit() {
    this.#zoom = 1;
    this.#focus = null;
    this.#fitted = null;
  }

  /**
   * Pans until the place lies at the point, as far as the plane stays in sight.
   * @param {number[]} place @param {number[]} point
   */
  bring(place, point) {
    const [there, { low, high }] = [this.toPlace(point), this.bounds];
    this.#focus = this.#middle.map((middle, a) => clamp(middle + place[a] - there[a], low[a], high[a]));
  }

  /**
   * Zooms about a point, whose place stays where it is.
   * @param {number} factor @param {number[]} point
   */
  zoomBy(factor, point) {
    const place = this.toPlace(point);
    const most = (this.#zoom * MOST_PIXELS_PER_SAMPLE) / (Math.min(...this.scale) * this.pitch);
    this.#zoom = clamp(this.#zoom * factor, LEAST_ZOOM, Math.max(most, 1));
    this.bring(place, point);
  }

  /**
   * Centers the place along each axis on which it is out of sight.
   * @param {number[]} place
   */
  reveal(place) {
    if (!this.#focus) return;
    const { low, high } = this.visible;
    this.#focus = this.#focus.map((middle, a) => (place[a] < low[a] || place[a] > high[a] ? place[a] : middle));
  }
}
