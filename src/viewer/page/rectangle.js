// These functions draw a rectangle in a pane, and let the pointer move it or its edges.

import { drawKnob, drawLine } from "./drawing.js";
import { clamp } from "./numbers.js";

/** @typedef {import("./viewport.js").Viewport} Viewport */

/**
 * @typedef {object} Editing
 * @property {Bounds} bounds
 * @property {number[]} pitch The edges move by whole multiples of the pitch, and stay at least that far apart.
 * @property {Bounds} [limits]
 * @property {boolean} isMovable A drag that begins inside moves the whole rectangle.
 * @property {(bounds: Bounds) => void} onMove
 * @property {() => void} onEnd
 */

const GRIP_PIXELS = 7;
const UNLIMITED = { low: [-Infinity, -Infinity], high: [Infinity, Infinity] };

/**
 * @param {CanvasRenderingContext2D} context @param {Viewport} viewport @param {Bounds} bounds
 * @param {string} colorName
 */
export function drawRectangle(context, viewport, bounds, colorName) {
  const { left, top, right, bottom } = viewport.toRectangle(bounds);
  const corners = [[left, top], [right, top], [right, bottom], [left, bottom]];
  drawLine(context, [...corners, corners[0]], "shade", 3.5);
  drawLine(context, [...corners, corners[0]], colorName, 1.5);
  for (const corner of corners) drawKnob(context, corner, colorName);
}

/**
 * Returns the drag that begins at a point, if that is on the rectangle.
 * @param {number[]} point @param {Viewport} viewport @param {Editing} editing @returns {Drag | null}
 */
export function grabRectangle(point, viewport, { bounds, pitch, limits = UNLIMITED, isMovable, onMove, onEnd }) {
  const start = viewport.toPlace(point);
  // These are the distances in CSS pixels from the low edge and from the high edge, which are negative outside.
  const depths = viewport.scale.map((scale, a) =>
    [(start[a] - bounds.low[a]) * scale, (bounds.high[a] - start[a]) * scale]);
  if (depths.flat().some((depth) => depth < -GRIP_PIXELS)) return null;
  // Along each axis, -1 holds the low edge, 1 the high edge, and 0 neither.
  const sides = depths.map(([low, high]) => (Math.min(low, high) > GRIP_PIXELS ? 0 : low < high ? -1 : 1));
  const isWhole = sides.every((side) => side === 0);
  if (isWhole && !isMovable) return null;
  const corner = sides[0] === sides[1] ? "nesw" : "nwse";
  return {
    cursor: isWhole ? "move" : `${sides[1] === 0 ? "ew" : sides[0] === 0 ? "ns" : corner}-resize`,
    move(place) {
      const [low, high] = [[...bounds.low], [...bounds.high]];
      sides.forEach((side, a) => {
        const [movesLow, movesHigh] = [isWhole || side < 0, isWhole || side > 0];
        const slack = high[a] - low[a] - pitch[a];
        const least = movesLow ? limits.low[a] - low[a] : -slack;
        const most = movesHigh ? limits.high[a] - high[a] : slack;
        const shift = clamp(Math.round((place[a] - start[a]) / pitch[a]) * pitch[a], least, most);
        if (movesLow) low[a] += shift;
        if (movesHigh) high[a] += shift;
      });
      onMove({ low, high });
    },
    end: onEnd,
  };
}
