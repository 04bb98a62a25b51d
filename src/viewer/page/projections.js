// This module shows the scan as a stack along column, row and view, whose planes are projections and sinograms.
// Places are raw pixels for corrected projections too, so that both kinds line up.

import { defectsOn } from "./defects.js";
import { buttonGroup, byId, setPressed, setText } from "./dom.js";
import { greysFor } from "./greys.js";
import { indicesAt, nearestWithin, placeOf } from "./lattice.js";
import { counted } from "./numbers.js";
import { profileLine } from "./profile.js";
import { regionsOn } from "./regions.js";
import { scan, stateChanged } from "./state.js";
import { Stack } from "./stack.js";

const [ROW, VIEW] = [1, 2];
/** The margin leaves room for the marks of defects and for the scale bar. */
const MARGIN_PIXELS = 26;
const FILM_INTERVAL_MS = 40;
/** The film skips views so that one pass has about so many frames at most. */
const FILM_FRAMES = 360;

/** @param {Detector} detector @returns {Lattice} */
function rawLattice({ columns, rows, views }) {
  return { size: [columns, rows, views], spacing: [1, 1, 1], first: [0, 0, 0] };
}

/** @param {Detector} detector @returns {Lattice} */
function correctedLattice({ crop, bin, corrected_shape: shape }) {
  const first = [crop[0], crop[2]].map((start, a) => start + (bin[a] - 1) / 2);
  return { size: [...shape].reverse(), spacing: [...bin, 1], first: [...first, 0] };
}

/**
 * The stored views are the file's numbers of the source's views.
 * @param {string} kind @returns {Source & {storedViews: number[]}}
 */
function sourceOf(kind) {
  const { detector, revision } = scan();
  const isRaw = kind === "raw";
  const storedViews = isRaw ? [...Array(detector.views).keys()] : detector.used_views;
  return {
    lattice: isRaw ? rawLattice(detector) : correctedLattice(detector),
    revision,
    greys: greysFor(kind),
    lengthUnit: "pixels",
    valueUnit: "",
    isWholeOnly: true,
    storedViews,
    path: (axis, { index, step }) =>
      `${axis === VIEW ? "frame?view" : "sinogram?row"}=${index}&kind=${kind}&step=${step}`,
    describe([column, row, view]) {
      const stored = storedViews[view] === view ? "" : ` (stored as ${storedViews[view]})`;
      return `${isRaw ? "stored value" : "line integral"} at column ${column}, row ${row}, view ${view}${stored}`;
    },
  };
}

/**
 * The film advances only when its last frame has arrived, and stops when it is hidden.
 * @param {import("./pane.js").Pane} frame
 */
function startFilm(frame) {
  let timer = 0;
  function toggle() {
    clearInterval(timer);
    timer = timer ? 0 : setInterval(advance, FILM_INTERVAL_MS);
    setPressed(byId("play"), timer !== 0);
  }
  function advance() {
    const views = frame.stack.source.lattice.size[VIEW];
    if (frame.stack.element.hidden || frame.loader.error) toggle();
    else if (!frame.loader.isBusy) frame.goTo((frame.index + Math.max(1, Math.round(views / FILM_FRAMES))) % views);
  }
  byId("play").addEventListener("click", toggle);
}

export function projections() {
  let kind = "raw";
  let source = sourceOf(kind);
  const stack = new Stack(byId("projections"), source, ["column", "row", "view"], [
    { name: "frame", title: "Projection", normal: VIEW, margin: MARGIN_PIXELS },
    { name: "sinogram", title: "Sinogram", normal: ROW, margin: MARGIN_PIXELS, isStretched: true },
  ]);
  const [frame] = stack.panes;
  frame.goTo(0);
  stack.layers.push(defectsOn(frame, () => kind === "raw"), profileLine, regionsOn(frame));

  /** The crosshair keeps to the same raw pixel and stored view, or the nearest that the new source has. */
  function update() {
    const [column, row, view] = placeOf(source.lattice, stack.crosshair);
    const stored = source.storedViews[view];
    source = sourceOf(kind);
    const { lattice, storedViews } = source;
    const indices = indicesAt(lattice, [column, row, storedViews.filter((number) => number < stored).length]);
    stack.show(source, placeOf(lattice, nearestWithin(lattice, indices)));
    markKind(kind);
    const { dropped_views: dropped, dead_pixels: dead } = scan().detector;
    setText(byId("defects"), `${counted(dropped.length, "dropped view")}, ${counted(dead.length, "dead pixel")}`);
  }
  const markKind = buttonGroup("kinds", (value) => {
    kind = value;
    update();
  });
  stateChanged.follow(update);
  startFilm(frame);
  return stack;
}
