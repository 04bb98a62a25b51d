// These layers draw the crosshair and the scale bar in every pane.

import { drawLabel, drawLine } from "./drawing.js";
import { roundLength, significant } from "./numbers.js";

/** The lines leave the sample under the crosshair free by this many CSS pixels. */
const GAP = 9;

/**
 * Each line has the color of the pane whose plane it marks.
 * @type {Layer}
 */
export const crosshair = {
  draw(context, { viewport, crosshairPlace, plane, axes }) {
    if (document.body.classList.contains("without-crosshair")) return;
    const [x, y] = viewport.toPoint(crosshairPlace).map((value) => Math.floor(value) + 0.5);
    const [gapX, gapY] = viewport.scale.map((scale, a) => GAP + (scale * plane.spacing[a]) / 2);
    const [width, height] = viewport.size;
    context.globalAlpha = 0.55;
    drawLine(context, [[x, 0], [x, y - gapY], [NaN, NaN], [x, y + gapY], [x, height]], `axis-${axes[0]}`);
    drawLine(context, [[0, y], [x - gapX, y], [NaN, NaN], [x + gapX, y], [width, y]], `axis-${axes[1]}`);
  },
};

/**
 * The bar holds for the horizontal axis. The opposite corner names both axes.
 * @type {Layer}
 */
export const scaleBar = {
  draw(context, { viewport, stack, axes }) {
    const [[width, height], [scale]] = [viewport.size, viewport.scale];
    const length = roundLength(Math.min(width / 5, 120) / scale);
    const [left, right, y] = [10, 10 + length * scale, height - 12];
    const bar = [[left, y - 3], [left, y + 2], [right, y + 2], [right, y - 3]];
    drawLine(context, bar, "shade", 4);
    drawLine(context, bar, "text", 1.5);
    drawLabel(context, `${significant(length)} ${stack.source.lengthUnit}`, [right + 4, y]);
    const [across, up] = axes.map((axis) => stack.axisNames[axis]);
    drawLabel(context, `${across} →  ${up} ↑`, [width - 4, y], "dim", 1);
  },
};
