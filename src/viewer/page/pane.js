import { find, fromTemplate, setPressed, setText } from "./dom.js";
import { freshContext, oncePerFrame } from "./drawing.js";
import { boundsOf, indicesAt, nearestWithin, placeOf, planeOf, replaced } from "./lattice.js";
import { Loader, loadingChanged } from "./loader.js";
import { handleInput } from "./pane_input.js";
import { Viewport } from "./viewport.js";

/**
 * @typedef {object} PaneLayout
 * @property {string} name The server knows the pane by this name.
 * @property {string} title
 * @property {number} normal The pane shows planes in which the index along this axis is constant.
 * @property {number} [margin] So many CSS pixels stay free around a plane that fits.
 * @property {boolean} [isStretched] The two axes have different units, so each fills the pane.
 */

/** The server sends at most so many samples along each side of a plane. */
const MOST_SAMPLES = 4096;

/** A pane shows the plane through its stack's crosshair, and fetches the part of it that is in sight. */
export class Pane {
  element = fromTemplate("pane");
  canvas = find("canvas", HTMLCanvasElement, this.element);
  redraw = oncePerFrame(() => this.#draw());
  #indexFields = [...this.element.querySelectorAll("input")];

  /** @param {import("./stack.js").Stack} stack @param {PaneLayout} layout */
  constructor(stack, { name, title, normal, margin = 6, isStretched = false }) {
    this.stack = stack;
    this.title = title;
    this.normal = normal;
    /** These are the stack's axes that run across and up the screen. */
    this.axes = [0, 1, 2].filter((axis) => axis !== normal);
    this.viewport = new Viewport(margin, isStretched);
    this.loader = new Loader(name, [...this.axes, normal], () => stack.onArrival());

    Object.assign(this.element.dataset, { name, normal });
    this.#part(".title").textContent = title;
    this.#part(".axis").textContent = stack.axisNames[normal];
    this.canvas.setAttribute("aria-label", `${title}. The arrow keys move the crosshair.`);
    for (const field of this.#indexFields) {
      field.setAttribute("aria-label", `${title}: ${stack.axisNames[normal]}`);
      field.addEventListener(field.type === "range" ? "input" : "change", () => {
        this.goTo(Number.isFinite(field.valueAsNumber) ? Math.round(field.valueAsNumber) : this.index);
        field.value = String(this.index);
      });
    }
    handleInput(this);
    new ResizeObserver(() => this.update()).observe(this.canvas);
    loadingChanged.listen(() => this.element.setAttribute("aria-busy", String(this.loader.isBusy)));
  }

  get plane() {
    return planeOf(this.stack.source.lattice, this.axes);
  }

  get index() {
    return this.stack.crosshair[this.normal];
  }

  get crosshairIndices() {
    return this.axes.map((axis) => this.stack.crosshair[axis]);
  }

  get crosshairPlace() {
    return placeOf(this.plane, this.crosshairIndices);
  }

  get isShown() {
    return this.canvas.clientWidth > 0 && this.canvas.clientHeight > 0;
  }

  /** @param {number} index */
  goTo(index) {
    this.stack.moveCrosshair(replaced(this.stack.crosshair, [this.normal], [index]));
  }

  /** @param {number[]} indices The indices across and up. */
  moveCrosshair(indices) {
    this.stack.moveCrosshair(replaced(this.stack.crosshair, this.axes, indices));
  }

  /**
   * Returns the sample that is drawn at a place, if there is one.
   * @param {number[]} place
   */
  sampleAt(place) {
    return this.loader.picture?.sampleAt(place) ?? this.loader.backdrop?.sampleAt(place) ?? null;
  }

  /** @param {number} factor @param {number[]} point */
  zoomBy(factor, point = this.viewport.toPoint(this.crosshairPlace)) {
    this.viewport.zoomBy(factor, point);
    this.update();
  }

  fit() {
    this.viewport.fit();
    this.update();
  }

  toggleMaximized() {
    setPressed(this.#part(".maximize"), this.element.classList.toggle("maximized"));
  }

  /** Follows a change of the source, the crosshair, the viewport or the pane's size. */
  update() {
    const { plane, viewport, stack } = this;
    for (const field of this.#indexFields) {
      field.max = String(stack.source.lattice.size[this.normal] - 1);
      field.value = String(this.index);
    }
    viewport.bounds = boundsOf(plane);
    viewport.pitch = Math.min(...plane.spacing);
    if (this.isShown) viewport.size = [this.canvas.clientWidth, this.canvas.clientHeight];
    this.loader.want(this.isShown ? { source: stack.source, region: this.#regionInSight() } : null);
    this.redraw();
  }

  /**
   * Returns the visible samples, at about the screen's resolution.
   * @returns {Region}
   */
  #regionInSight() {
    const { plane, viewport } = this;
    const { low, high } = this.stack.source.isWholeOnly ? viewport.bounds : viewport.visible;
    const [first, last] = [low, high].map((place) => nearestWithin(plane, indicesAt(plane, place)));
    const pixelsPerSample = devicePixelRatio * Math.max(...viewport.scale.map((s, a) => s * plane.spacing[a]));
    const longest = Math.max(...last.map((index, a) => index + 1 - first[a]));
    const step = Math.max(Math.round(1 / pixelsPerSample), Math.ceil(longest / (MOST_SAMPLES - 1)));
    // Starting at a multiple of the step keeps the same samples on the screen during a pan.
    const start = first.map((index) => index - (index % step));
    return { index: this.index, start, stop: last.map((index) => index + 1), step };
  }

  /** @param {string} selector */
  #part(selector) {
    return find(selector, HTMLElement, this.element);
  }

  #draw() {
    if (!this.isShown) return;
    const context = freshContext(this.canvas);
    for (const picture of [this.loader.backdrop, this.loader.picture]) picture?.draw(context, this.viewport);
    for (const layer of this.stack.layers) {
      context.save();
      layer.draw(context, this);
      context.restore();
    }
    setText(this.#part(".failure"), this.loader.error);
    this.stack.drawn.emit();
  }
}
