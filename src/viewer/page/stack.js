import { connection } from "./api.js";
import { sortedValues, usualRange } from "./greys.js";
import { crosshair, scaleBar } from "./guides.js";
import { holds, indicesAt, middleOf, nearestWithin, placeOf } from "./lattice.js";
import { Pane } from "./pane.js";
import { Signal } from "./signal.js";

/** A stack shows a three-dimensional source in panes that share a crosshair and a grey window. */
export class Stack {
  /**
   * The layers are drawn in this order, over the pictures.
   * @type {Layer[]}
   */
  layers = [crosshair, scaleBar];
  /** @type {{pane: Pane, point: number[]} | null} */
  pointer = null;
  /** This signal is emitted after a pane has been drawn. */
  drawn = new Signal();
  pointed = new Signal();

  /**
   * @param {HTMLElement} element @param {Source} source @param {string[]} axisNames
   * @param {import("./pane.js").PaneLayout[]} layouts
   */
  constructor(element, source, axisNames, layouts) {
    this.element = element;
    this.source = source;
    this.axisNames = axisNames;
    /** The crosshair is given as indices of the source. */
    this.crosshair = middleOf(source.lattice);
    /** The crosshair returns to this place in every new source, so that it does not drift as the grid changes. */
    this.chosenPlace = placeOf(source.lattice, this.crosshair);
    /** @type {Pane[]} */
    this.panes = layouts.map((layout) => new Pane(this, layout));
    /** The active pane had the focus last. It receives the shortcuts, and the profile is taken from it. */
    this.active = this.panes[0];
    element.append(...this.panes.map((pane) => pane.element));
    this.activate(this.active);
    this.#update();
    connection.changed.listen(() => {
      if (connection.isLost) return;
      for (const pane of this.panes) pane.loader.forgetFailure();
      this.#update();
    });
  }

  /** These are the pictures in sight whose values belong to the current grey window. */
  get pictures() {
    return this.panes.flatMap(({ isShown, loader: { picture } }) =>
      isShown && picture?.source.greys === this.source.greys ? [picture] : []);
  }

  /**
   * Shows another source. The crosshair goes to the place, or to the middle if the source does not reach there.
   * @param {Source} source
   */
  show(source, place = this.chosenPlace) {
    const indices = indicesAt(source.lattice, place);
    this.chosenPlace = place;
    this.source = source;
    this.crosshair = holds(source.lattice, indices) ? indices : middleOf(source.lattice);
    this.#update();
  }

  /** @param {number[]} indices */
  moveCrosshair(indices) {
    const before = this.crosshair;
    this.crosshair = nearestWithin(this.source.lattice, indices);
    this.chosenPlace = placeOf(this.source.lattice, this.crosshair);
    for (const pane of this.panes) {
      const hasMoved = pane.axes.some((axis) => before[axis] !== this.crosshair[axis]);
      if (hasMoved) pane.viewport.reveal(pane.crosshairPlace);
    }
    this.#update();
  }

  /** @param {Pane} active */
  activate(active) {
    this.active = active;
    for (const pane of this.panes) pane.element.classList.toggle("active", pane === active);
    this.redraw();
  }

  /** @param {{pane: Pane, point: number[]} | null} pointer */
  hover(pointer) {
    this.pointer = pointer;
    this.pointed.emit();
  }

  /** Fits the grey window to the pictures in sight. Returns false if they have no contrast. */
  fitGreys() {
    const range = usualRange(sortedValues(this.pictures));
    Object.assign(this.source.greys, range);
    this.redraw();
    return range !== null;
  }

  /** The grey window follows the first pictures until every pane has one, and then stays for comparisons. */
  onArrival() {
    const { greys } = this.source;
    if (!greys.isSettled) greys.isSettled = this.fitGreys() && this.panes.every((pane) => !pane.loader.isBusy);
    this.redraw();
  }

  redraw() {
    for (const pane of this.panes) pane.redraw();
  }

  /** The active pane asks first, because the server answers one request at a time. */
  #update() {
    for (const pane of new Set([this.active, ...this.panes])) pane.update();
  }
}
