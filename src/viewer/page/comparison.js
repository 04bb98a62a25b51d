// This module pins the pictures of the three planes, and compares them with the current ones.

import { buttonGroup, byId, find, setPressed } from "./dom.js";
import { color, drawKnob, drawLabel, drawLine } from "./drawing.js";
import { sortedValues, usualRange } from "./greys.js";
import { covers } from "./lattice.js";
import { fetchPicture } from "./loader.js";
import { coordinate, significant } from "./numbers.js";
import { state, stateChanged } from "./state.js";

/** @typedef {import("./pane.js").Pane} Pane */
/** @typedef {import("./picture.js").Picture} Picture */

/** A pinned plane has at most so many samples along each side. */
const MOST_SAMPLES = 2048;
const GRIP_PIXELS = 8;
const LABEL_Y = 14;

const divider = find("#split", HTMLInputElement);
/**
 * Each pane has its pinned pictures from the coarsest to the finest.
 * @type {Map<Pane, Picture[]>}
 */
const pins = new Map();
/** @type {WeakMap<Picture, {pinned: Picture, picture: Picture, reach: number}>} */
const differences = new WeakMap();
/** The manner is "split", "flip" or "difference". */
let manner = "split";
let isFlippedToPinned = false;

/**
 * Returns the pinned picture that covers the most of a pane's plane.
 * @param {Pane} pane
 */
export const pinnedPicture = (pane) => pins.get(pane)?.[0];

/**
 * Pins what a pane shows. The whole plane follows, so that a later zoom or pan finds it too.
 * @param {Pane} pane
 */
async function pin(pane) {
  const { picture } = pane.loader;
  if (!picture) return;
  const pictures = [picture];
  pins.set(pane, pictures);
  const { size } = pane.plane;
  const step = Math.ceil(Math.max(...size) / MOST_SAMPLES);
  const region = { index: picture.region.index, start: [0, 0], stop: size, step };
  if (picture.source !== pane.stack.source || covers(picture.region, region)) return;
  const whole = await fetchPicture({ source: picture.source, region }, pane.loader.axes).catch(() => null);
  if (whole) pictures.splice(0, step <= picture.region.step ? 1 : 0, whole);
  pane.redraw();
}

/** @param {Pane} pane */
const dividerX = (pane) => Math.round(divider.valueAsNumber * pane.viewport.size[0]);

/**
 * The name gives the pinned plane's position if the pane has moved on to another plane.
 * @param {Pane} pane @param {Picture} pinned
 */
function pinnedName({ stack, normal, index }, { source: { lattice }, region }) {
  const { first, spacing } = stack.source.lattice;
  const place = lattice.first[normal] + region.index * lattice.spacing[normal];
  if (Math.abs((place - first[normal]) / spacing[normal] - index) < 0.75) return "pinned";
  return `pinned at ${stack.axisNames[normal]} = ${coordinate(place, spacing[normal])} mm`;
}

/**
 * Draws the pinned plane from the left edge up to x.
 * @param {CanvasRenderingContext2D} context @param {Pane} pane @param {Picture[]} pictures @param {number} x
 */
function drawPinned(context, pane, pictures, x) {
  context.save();
  context.beginPath();
  context.rect(0, 0, x, pane.viewport.size[1]);
  context.clip();
  context.fillStyle = color("well");
  context.fill();
  for (const picture of pictures) picture.draw(context, pane.viewport);
  drawLabel(context, pinnedName(pane, pictures[0]), [6, LABEL_Y], "pinned");
  context.restore();
}

/**
 * Draws the difference in a window of its own, in which 0 is middle grey.
 * @param {CanvasRenderingContext2D} context @param {Pane} pane @param {Picture} current @param {Picture[]} pictures
 */
function drawDifference(context, pane, current, pictures) {
  const pinned = [...pictures].reverse().find(({ region }) => covers(region, current.region)) ?? pictures[0];
  let difference = differences.get(current);
  if (difference?.pinned !== pinned) {
    const picture = current.minus(pinned);
    const { low, high } = usualRange(sortedValues([picture])) ?? { low: 0, high: 0 };
    difference = { pinned, picture, reach: Math.max(-low, high) };
    differences.set(current, difference);
  }
  const { picture, reach } = difference;
  context.clearRect(0, 0, pane.viewport.size[0], pane.viewport.size[1]);
  picture.draw(context, pane.viewport, { low: -(reach || 1), high: reach || 1 });
  const scale = reach > 0 ? `±${significant(reach, 2)} ${current.source.valueUnit}` : "no difference";
  drawLabel(context, `current − ${pinnedName(pane, pinned)}: ${scale}`, [6, LABEL_Y], "pinned");
}

/** @type {Layer} */
const layer = {
  draw(context, pane) {
    const [pictures, current, [width, height]] = [pins.get(pane), pane.loader.picture, pane.viewport.size];
    if (!pictures || !current) return;
    if (manner === "difference") {
      drawDifference(context, pane, current, pictures);
      return;
    }
    drawLabel(context, "current", [width - 6, LABEL_Y], "accent", 1);
    if (manner === "split") {
      const x = dividerX(pane);
      drawPinned(context, pane, pictures, x);
      drawLine(context, [[x, 0], [x, height]], "pinned", 1.5);
      drawKnob(context, [x, LABEL_Y], "pinned", 5);
    } else if (isFlippedToPinned) {
      drawPinned(context, pane, pictures, width);
    }
  },
  grab([x], pane) {
    if (manner !== "split" || !pins.has(pane) || Math.abs(x - dividerX(pane)) > GRIP_PIXELS) return null;
    return {
      cursor: "ew-resize",
      move(place) {
        divider.valueAsNumber = pane.viewport.toPoint(place)[0] / pane.viewport.size[0];
        pane.stack.redraw();
      },
    };
  },
};

/** @param {import("./stack.js").Stack} stack */
export function startComparison(stack) {
  const markManner = buttonGroup("manners", (value) => {
    isFlippedToPinned = value === "flip" && !isFlippedToPinned;
    manner = value;
    update();
  });
  function update() {
    setPressed(byId("pin"), pins.size > 0);
    find("#manners", HTMLFieldSetElement).disabled = pins.size === 0;
    divider.disabled = pins.size === 0 || manner !== "split";
    markManner(pins.size > 0 ? manner : "");
    stack.redraw();
  }

  // Pictures in another rotation or in other units cannot be compared.
  const frame = () => `${state().grid.rotation} ${state().units}`;
  let pinnedFrame = "";
  stateChanged.listen(() => {
    if (frame() !== pinnedFrame) pins.clear();
    update();
  });
  byId("pin").addEventListener("click", () => {
    pinnedFrame = frame();
    if (pins.size > 0) pins.clear();
    else for (const pane of stack.panes) void pin(pane);
    update();
  });
  divider.addEventListener("input", update);
  stack.layers.unshift(layer);
}
