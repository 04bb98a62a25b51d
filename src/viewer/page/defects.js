// This layer marks the dropped views and the dead pixels on a projection and on a sinogram.

import { color, drawLabel, drawLine } from "./drawing.js";
import { scan } from "./state.js";

/** @typedef {import("./pane.js").Pane} Pane */

const TICK_PIXELS = 20;

/** @param {CanvasRenderingContext2D} context @param {Pane} pane @param {boolean} isRaw */
function markFrame(context, { viewport, index }, isRaw) {
  const { dead_pixels: deadPixels, dropped_views: droppedViews } = scan().detector;
  const [[x, y], [scale]] = [viewport.toPoint([0, 0]), viewport.scale];
  // The marks shrink when there are many, so that they do not hide the projection.
  const side = scale + (deadPixels.length > 500 ? 1 : 6);
  context.strokeStyle = color("defect");
  context.beginPath();
  for (const [column, row] of deadPixels) {
    context.rect(x + column * scale - side / 2, y - row * scale - side / 2, side, side);
  }
  context.stroke();
  if (isRaw && droppedViews.includes(index)) {
    drawLabel(context, `View ${index} is dropped`, [viewport.size[0] / 2, 12], "defect", 0.5);
  }
}

/**
 * Ticks at the sides mark dropped views, and ticks at the ends dead pixels.
 * @param {CanvasRenderingContext2D} context @param {Pane} pane @param {boolean} isRaw
 */
function markSinogram(context, { viewport, stack, index }, isRaw) {
  const { dead_pixels: deadPixels, dropped_views: droppedViews, used_views: usedViews } = scan().detector;
  const [width, height] = viewport.size;
  for (const view of droppedViews) {
    // A corrected sinogram lacks the view, so its mark lies between the neighbours.
    const place = isRaw ? view : usedViews.filter((used) => used < view).length - 0.5;
    const [, y] = viewport.toPoint([0, place]);
    for (const x of [0, width - TICK_PIXELS]) drawLine(context, [[x, y], [x + TICK_PIXELS, y]], "defect", 3);
  }
  const { first, spacing } = stack.source.lattice;
  for (const [column, row] of deadPixels) {
    if (Math.round((row - first[1]) / spacing[1]) !== index) continue;
    const [x] = viewport.toPoint([column, 0]);
    for (const y of [0, height - TICK_PIXELS]) drawLine(context, [[x, y], [x, y + TICK_PIXELS]], "defect", 3);
  }
}

/** @param {Pane} frame @param {() => boolean} isRaw @returns {Layer} */
export function defectsOn(frame, isRaw) {
  return { draw: (context, pane) => (pane === frame ? markFrame : markSinogram)(context, pane, isRaw()) };
}
