// The profile plots the samples along a line in the active pane. The line runs through the crosshair, or is drawn.

import { pinnedPicture } from "./comparison.js";
import { buttonGroup, byId, find, setText } from "./dom.js";
import { color, drawKnob, drawLine, freshContext, oncePerFrame } from "./drawing.js";
import { indicesAt, nearestWithin, placeOf } from "./lattice.js";
import { clamp, significant } from "./numbers.js";
import { shownStack, stageDrawn } from "./stage.js";

/** @typedef {import("./pane.js").Pane} Pane */

const MOST_POINTS = 2048;
const PADDING = 8;

const canvas = find("#profile", HTMLCanvasElement);
/** @type {Map<Pane, number[][]>} */
const drawnLines = new Map();
/** The direction is "across", "up" or "drawn". */
let direction = "across";

/**
 * This layer shows a drawn line, and lets a drag draw a new one.
 * @type {Layer}
 */
export const profileLine = {
  draw(context, pane) {
    const line = direction === "drawn" && pane === pane.stack.active && drawnLines.get(pane);
    if (!line) return;
    const points = line.map((place) => pane.viewport.toPoint(place));
    drawLine(context, points, "accent", 1.5);
    drawKnob(context, points[0], "accent");
  },
  grab(point, pane) {
    if (direction !== "drawn") return null;
    const start = pane.viewport.toPlace(point);
    return {
      cursor: "cell",
      move(place) {
        drawnLines.set(pane, [start, place]);
        pane.redraw();
      },
    };
  },
};

/**
 * Returns the places of the line's ends. A line through the crosshair spans what is in sight.
 * @param {Pane} pane
 */
function lineIn(pane) {
  if (direction === "drawn") return drawnLines.get(pane);
  const { plane, viewport: { visible } } = pane;
  const along = direction === "across" ? 0 : 1;
  return [visible.low, visible.high].map((corner) => {
    const place = pane.crosshairPlace.map((value, a) => (a === along ? corner[a] : value));
    return placeOf(plane, nearestWithin(plane, indicesAt(plane, place)));
  });
}

/**
 * Returns about one place for each sample on the line.
 * @param {Lattice} plane @param {number[][]} line
 */
function placesAlong(plane, [from, to]) {
  const samples = Math.max(...from.map((start, a) => Math.abs(to[a] - start) / plane.spacing[a]));
  const steps = clamp(Math.round(samples), 1, MOST_POINTS);
  return Array.from({ length: steps + 1 }, (_, i) => from.map((start, a) => start + ((to[a] - start) * i) / steps));
}

/**
 * Plots the curves on one scale, and writes its ends at the left.
 * @param {CanvasRenderingContext2D} context @param {{values: number[], colorName: string}[]} curves
 */
function plot(context, curves) {
  const finite = curves.flatMap((curve) => curve.values).filter(Number.isFinite);
  if (finite.length === 0) return;
  const [least, most] = [Math.min(...finite), Math.max(...finite)];
  const [left, right, bottom] = [76, canvas.clientWidth - PADDING, canvas.clientHeight - PADDING];
  const gain = (bottom - PADDING) / (most - least || 1);
  const yOf = (/** @type {number} */ value) => bottom - (value - least) * gain;
  context.textAlign = "right";
  context.fillStyle = color("dim");
  for (const value of [least, most]) {
    context.fillText(significant(value, Math.abs(value) < 1 ? 3 : 5), left - 6, yOf(value));
    drawLine(context, [[left, yOf(value)], [right, yOf(value)]], "line");
  }
  for (const { values, colorName } of curves) {
    const pitch = (right - left) / (values.length - 1);
    drawLine(context, values.map((value, i) => [left + i * pitch, yOf(value)]), colorName, 1.25);
  }
}

function draw() {
  const { active: pane, source } = shownStack();
  const context = freshContext(canvas);
  const line = lineIn(pane);
  if (!line) {
    setText(byId("profile-length"), "Drag a line in a pane.");
    return;
  }
  const [across, up] = line[1].map((end, a) => end - line[0][a]);
  // The axes of a stretched pane have different units, so only a horizontal line has a length there.
  const hasLength = !pane.viewport.isStretched || up === 0;
  const length = hasLength ? `, ${significant(Math.hypot(across, up))} ${source.lengthUnit}` : "";
  setText(byId("profile-length"), pane.title + length);
  const places = placesAlong(pane.plane, line);
  const curves = Object.entries({ pinned: pinnedPicture(pane), accent: pane }).map(([colorName, samples]) =>
    ({ colorName, values: places.map((place) => samples?.sampleAt(place)?.value ?? NaN) }));
  plot(context, curves);
}

export function startProfile() {
  const markDirection = buttonGroup("profile-directions", (value) => {
    direction = value;
    markDirection(value);
    shownStack().redraw();
  });
  stageDrawn.listen(oncePerFrame(draw));
}
