// This module turns the pointer, the wheel, the keys and the buttons of a pane into actions.

import { find, pointOf } from "./dom.js";
import { indicesAt } from "./lattice.js";

/** @typedef {import("./pane.js").Pane} Pane */

/** A press that moves by fewer CSS pixels is a click. */
const CLICK_PIXELS = 4;
const ZOOM_STEP = 1.5;
const PAN_PIXELS = 60;
/** A touchpad sends many small wheel events, and so many pixels of them make one step. */
const WHEEL_PIXELS_PER_STEP = 40;

/** @type {Record<string, number[] | undefined>} */
const ARROWS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, 1], ArrowDown: [0, -1] };

/** @param {Pane} pane */
export function handleInput(pane) {
  const actions = {
    "zoom-in": () => pane.zoomBy(ZOOM_STEP),
    "zoom-out": () => pane.zoomBy(1 / ZOOM_STEP),
    fit: () => pane.fit(),
    maximize: () => pane.toggleMaximized(),
  };
  for (const [name, action] of Object.entries(actions)) {
    find(`.${name}`, HTMLButtonElement, pane.element).addEventListener("click", action);
  }
  pane.element.addEventListener("focusin", () => pane.stack.activate(pane));
  pane.canvas.addEventListener("keydown", (event) => {
    if (!event.ctrlKey && !event.metaKey && !event.altKey && handleKey(pane, event)) event.preventDefault();
  });
  handlePointer(pane);
  handleWheel(pane);
}

/**
 * Returns false for a key that means nothing to a pane.
 * @param {Pane} pane @param {KeyboardEvent} event
 */
function handleKey(pane, { key, shiftKey }) {
  const arrow = ARROWS[key];
  const { viewport } = pane;
  if (arrow && shiftKey) {
    viewport.bring(viewport.toPlace([arrow[0] * PAN_PIXELS, -arrow[1] * PAN_PIXELS]), [0, 0]);
    pane.update();
  } else if (arrow) {
    const step = pane.loader.picture?.region.step ?? 1;
    pane.moveCrosshair(pane.crosshairIndices.map((index, a) => index + arrow[a] * step));
  } else if (key === "PageUp" || key === "PageDown") {
    pane.goTo(pane.index + (key === "PageUp" ? 1 : -1) * (shiftKey ? 10 : 1));
  } else {
    return false;
  }
  return true;
}

/**
 * Returns the drag that the topmost layer offers at a point.
 * @param {Pane} pane @param {number[]} point
 */
function grab(pane, point) {
  for (const layer of [...pane.stack.layers].reverse()) {
    const drag = layer.grab?.(point, pane);
    if (drag) return drag;
  }
  return null;
}

/** @param {Pane} pane @param {number[]} point @returns {Drag} */
function panning(pane, point) {
  const held = pane.viewport.toPlace(point);
  return {
    cursor: "grabbing",
    move(place) {
      pane.viewport.bring(held, pane.viewport.toPoint(place));
      pane.update();
    },
  };
}

/**
 * A click moves the crosshair. A drag belongs to a layer, or else it pans.
 * @param {Pane} pane
 */
function handlePointer(pane) {
  const { canvas, viewport, stack } = pane;
  /** @type {{start: number[], drag: Drag, hasMoved: boolean} | null} */
  let press = null;

  canvas.addEventListener("pointerdown", (event) => {
    const start = pointOf(event);
    const offered = event.button === 0 && !event.shiftKey ? grab(pane, start) : null;
    press = { start, drag: offered ?? panning(pane, start), hasMoved: false };
    canvas.setPointerCapture(event.pointerId);
  });
  canvas.addEventListener("pointermove", (event) => {
    const point = pointOf(event);
    if (press) {
      press.hasMoved ||= Math.hypot(point[0] - press.start[0], point[1] - press.start[1]) >= CLICK_PIXELS;
      if (press.hasMoved) press.drag.move(viewport.toPlace(point));
    }
    canvas.style.cursor = (press?.hasMoved ? press.drag : grab(pane, point))?.cursor ?? "";
    stack.hover({ pane, point });
  });
  canvas.addEventListener("pointerup", (event) => {
    if (!press || press.hasMoved || event.button !== 0) return;
    pane.moveCrosshair(indicesAt(pane.plane, viewport.toPlace(press.start)));
  });
  canvas.addEventListener("lostpointercapture", () => {
    if (press?.hasMoved) press.drag.end?.();
    press = null;
  });
  canvas.addEventListener("pointerleave", () => stack.hover(null));
  canvas.addEventListener("keydown", () => stack.hover(null));
}

/**
 * The wheel steps through the planes. It zooms with Ctrl, which a pinch also reports.
 * @param {Pane} pane
 */
function handleWheel(pane) {
  let travel = 0;
  pane.canvas.addEventListener("wheel", (event) => {
    event.preventDefault();
    const pixels = event.deltaY * (event.deltaMode === WheelEvent.DOM_DELTA_PIXEL ? 1 : WHEEL_PIXELS_PER_STEP);
    const steps = -Math.sign(pixels) * Math.min(Math.abs(pixels) / WHEEL_PIXELS_PER_STEP, 1);
    if (event.ctrlKey || event.metaKey) {
      pane.zoomBy(ZOOM_STEP ** steps, pointOf(event));
      return;
    }
    travel += steps;
    if (Math.abs(travel) < 1) return;
    pane.goTo(pane.index + Math.sign(travel));
    travel = 0;
  }, { passive: false });
}
