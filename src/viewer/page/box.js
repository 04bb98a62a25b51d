// The box is the volume's outline over the whole field of view. Both grids have the same rotation, so the box is
// upright in every pane, and turning it turns the pictures once the server has answered.

import { byId, setText } from "./dom.js";
import { color, drawKnob, drawLabel, drawLine } from "./drawing.js";
import { estimateChanged, expectedTime } from "./estimate.js";
import { latticeOf, rotationOf, turnedAxes, worldOf } from "./grid.js";
import { boundsOf, centerOf, extentOf, replaced } from "./lattice.js";
import { bytesText, rounded, significant } from "./numbers.js";
import { planesOf } from "./planes.js";
import { drawRectangle, grabRectangle } from "./rectangle.js";
import { scan } from "./state.js";
import { change, isSettled, queueChanged } from "./settings.js";

/** @typedef {import("./pane.js").Pane} Pane */
/** @typedef {{bounds: Bounds, turn?: {pane: Pane, degrees: number}}} Draft */

/** The knob that turns the box stands this many CSS pixels to the right of it. */
const STALK_PIXELS = 18;
const KNOB_PIXELS = 6;

/**
 * The draft is shown from the start of a drag until the server answers.
 * @type {Draft | null}
 */
let draft = null;

const boxBounds = () => draft?.bounds ?? boundsOf(latticeOf(scan().grid));

const boxSize = () => extentOf(boxBounds()).map((length, a) => Math.round(length / scan().grid.voxel_size[a]));

/** @param {Pane} pane @returns {Bounds} */
function outlineIn({ axes }) {
  const { low, high } = boxBounds();
  return { low: axes.map((axis) => low[axis]), high: axes.map((axis) => high[axis]) };
}

/** @param {Pane} pane */
function knobIn(pane) {
  const { right, top, height } = pane.viewport.toRectangle(outlineIn(pane));
  return [right + STALK_PIXELS, top + height / 2];
}

/** The size and the center are always sent together, because the default of each depends on the other flags. */
function commit() {
  const { axes } = scan().grid;
  const turn = draft?.turn;
  const rotation = turn && rotationOf(turnedAxes(axes, turn.pane.axes, turn.degrees));
  change({
    "--size": boxSize().join(","),
    "--volume-center": worldOf(axes, centerOf(boxBounds())).map((value) => rounded(value, 6)).join(","),
    "--slices": null,
    ...(rotation && { "--volume-rotation": rotation.map((angle) => rounded(angle, 3)).join(",") }),
  });
}

/** @param {Pane} pane @param {Draft} next */
function setDraft(pane, next) {
  draft = next;
  pane.stack.redraw();
  describeBox();
}

/** @param {Pane} pane @returns {Drag} */
function turning(pane) {
  const [x, y] = centerOf(outlineIn(pane));
  return {
    cursor: "grab",
    move(place) {
      const degrees = Math.round((Math.atan2(place[1] - y, place[0] - x) * 1800) / Math.PI) / 10;
      setDraft(pane, { bounds: boxBounds(), turn: { pane, degrees } });
    },
    end: commit,
  };
}

/** @type {Layer} */
const layer = {
  draw(context, pane) {
    const { viewport } = pane;
    const outline = outlineIn(pane);
    if (draft?.turn?.pane === pane) {
      const [x, y] = viewport.toPoint(centerOf(outline));
      drawLabel(context, `${draft.turn.degrees}°`, [x, y - 20], "box", 0.5);
      context.translate(x, y);
      context.rotate((-draft.turn.degrees * Math.PI) / 180);
      context.translate(-x, -y);
    }
    const { left, top, width, height } = viewport.toRectangle(outline);
    const far = 4 * Math.max(...viewport.size);
    context.beginPath();
    context.rect(-far, -far, 2 * far, 2 * far);
    context.rect(left, top, width, height);
    context.fillStyle = color("veil");
    context.fill("evenodd");
    drawRectangle(context, viewport, outline, "box");
    const knob = knobIn(pane);
    drawLine(context, [[left + width, knob[1]], knob], "box", 1.5);
    drawKnob(context, knob, "box", KNOB_PIXELS);
  },
  grab(point, pane) {
    // A drag that began before the last change has come back would be measured in the old rotation.
    if (draft?.turn && !isSettled()) return null;
    const knob = knobIn(pane);
    if (Math.hypot(point[0] - knob[0], point[1] - knob[1]) <= KNOB_PIXELS + 3) return turning(pane);
    const [{ low, high }, { axes }] = [boxBounds(), pane];
    return grabRectangle(point, pane.viewport, {
      bounds: outlineIn(pane),
      pitch: axes.map((axis) => scan().grid.voxel_size[axis]),
      isMovable: true,
      onMove(outline) {
        const bounds = { low: replaced(low, axes, outline.low), high: replaced(high, axes, outline.high) };
        setDraft(pane, { bounds });
      },
      onEnd: commit,
    });
  },
};

function describeBox() {
  const { grid, volume_bytes: bytes } = scan();
  const size = boxSize();
  const share = size.reduce((product, count, a) => (product * count) / grid.size[a], 1);
  setText(byId("box-voxels"), size.join(" × "));
  setText(byId("box-extent"), `${extentOf(boxBounds()).map((length) => significant(length)).join(" × ")} mm`);
  setText(byId("box-bytes"), bytesText(bytes * share));
  setText(byId("box-time"), draft ? "…" : expectedTime());
}

export function box() {
  const stack = planesOf("box", "surroundings", () => scan().surroundings, STALK_PIXELS + 2 * KNOB_PIXELS);
  stack.layers.unshift(layer);
  queueChanged.listen(() => {
    if (isSettled()) draft = null;
    stack.redraw();
    describeBox();
  });
  estimateChanged.follow(describeBox);
  const unplaced = { "--size": null, "--volume-center": null, "--slices": null };
  byId("box-auto").addEventListener("click", () => change({ ...unplaced, "--size": "auto" }));
  byId("box-reset").addEventListener("click", () => change({ ...unplaced, "--volume-rotation": null }));
  return stack;
}
