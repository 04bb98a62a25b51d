// The crop and the open-beam region are rectangles on a projection. Their bounds are the edges of raw pixels, whose
// centers lie at whole numbers.

import { buttonGroup } from "./dom.js";
import { drawLabel } from "./drawing.js";
import { extentOf } from "./lattice.js";
import { clamp } from "./numbers.js";
import { drawRectangle, grabRectangle } from "./rectangle.js";
import { scan } from "./state.js";
import { change, isSettled, queueChanged } from "./settings.js";

/** @typedef {import("./pane.js").Pane} Pane */

const REGIONS = [
  { flag: "--crop", label: "crop", colorName: "box", anchor: 1 },
  { flag: "--open-beam-region", label: "open beam", colorName: "open-beam", anchor: 0 },
];
const LEAST_OUTLINED_PIXELS = 20;

/**
 * A draft is shown in place of a flag's region from the start of a drag until the server answers.
 * @type {Map<string, Bounds>}
 */
const drafts = new Map();
/** The next drag draws the region of this flag anew, if there is one. */
let flagToDraw = "";

/**
 * Reads "C0:C1,R0:R1", in which a missing end is the detector's edge.
 * @param {string} text @returns {Bounds}
 */
function parseRegion(text) {
  const { columns, rows } = scan().detector;
  const ranges = [0, 1].map((a) => (text.split(",")[a] ?? "").split(":"));
  return {
    low: ranges.map(([start]) => Number(start) - 0.5),
    high: ranges.map(([, stop], a) => (stop ? Number(stop) : [columns, rows][a]) - 0.5),
  };
}

/** @param {Bounds} bounds */
const regionText = ({ low, high }) => low.map((start, a) => `${start + 0.5}:${high[a] + 0.5}`).join(",");

/**
 * Without its flag, the crop is the whole detector, and there is no open-beam region.
 * @param {string} flag
 */
function boundsFor(flag) {
  const text = scan().settings[flag] ?? (flag === "--crop" ? "" : null);
  return drafts.get(flag) ?? (text === null ? null : parseRegion(text));
}

/** @param {string} flag @param {Pane} pane */
function editing(flag, pane) {
  return {
    onMove(/** @type {Bounds} */ bounds) {
      drafts.set(flag, bounds);
      pane.redraw();
    },
    onEnd() {
      const draft = drafts.get(flag);
      if (draft) change({ [flag]: regionText(draft) });
      chooseFlagToDraw("");
    },
  };
}

/**
 * Returns a drag that spans a new region.
 * @param {number[]} start @param {Pane} pane @returns {Drag}
 */
function drawing(start, pane) {
  const { onMove, onEnd } = editing(flagToDraw, pane);
  const { high: edge } = parseRegion("");
  const pixelAt = (/** @type {number[]} */ place) => place.map((p, a) => clamp(Math.round(p), 0, edge[a] - 0.5));
  return {
    cursor: "cell",
    move(place) {
      const [from, to] = [pixelAt(start), pixelAt(place)];
      const low = from.map((p, a) => Math.min(p, to[a]) - 0.5);
      onMove({ low, high: from.map((p, a) => Math.max(p, to[a]) + 0.5) });
    },
    end: onEnd,
  };
}

const markFlagToDraw = buttonGroup("region-tools", (flag) => chooseFlagToDraw(flag === flagToDraw ? "" : flag));

/** @param {string} flag */
function chooseFlagToDraw(flag) {
  flagToDraw = flag;
  markFlagToDraw(flag);
}

/**
 * Returns the layer that shows and edits both regions.
 * @param {Pane} frame @returns {Layer}
 */
export function regionsOn(frame) {
  const { viewport } = frame;
  queueChanged.listen(() => {
    if (isSettled()) drafts.clear();
    frame.redraw();
  });
  return {
    draw(context, pane) {
      for (const { flag, label, colorName, anchor } of pane === frame ? REGIONS : []) {
        const bounds = boundsFor(flag);
        if (!bounds) continue;
        const { left, top, width, height } = viewport.toRectangle(bounds);
        // The outline of the default crop would cover a projection of a few rows.
        if (height < LEAST_OUTLINED_PIXELS && !(flag in scan().settings) && !drafts.has(flag)) continue;
        drawRectangle(context, viewport, bounds, colorName);
        const text = `${label} ${extentOf(bounds).join(" × ")}`;
        drawLabel(context, text, [left + 5 + anchor * (width - 10), top + 14], colorName, anchor);
      }
    },
    grab(point, pane) {
      if (pane !== frame) return null;
      if (flagToDraw) return drawing(viewport.toPlace(point), pane);
      const limits = parseRegion("");
      for (const { flag } of [...REGIONS].reverse()) {
        const bounds = boundsFor(flag);
        // Inside the crop a drag pans, because the crop usually fills the pane.
        const rules = { pitch: [1, 1], limits, isMovable: flag !== "--crop", ...editing(flag, pane) };
        const drag = bounds && grabRectangle(point, viewport, { bounds, ...rules });
        if (drag) return drag;
      }
      return null;
    },
  };
}
