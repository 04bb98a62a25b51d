// The stage shows one stack at a time. The name of that stack is the page's mode.

import { buttonGroup } from "./dom.js";
import { Signal } from "./signal.js";

/** @typedef {import("./stack.js").Stack} Stack */

/** @type {Map<string, Stack>} */
const stacks = new Map();
const markMode = buttonGroup("modes", setMode);
let current = "planes";

export const modeChanged = new Signal();
/** These signals repeat those of every stack. */
export const stageDrawn = new Signal();
export const stagePointed = new Signal();

export const mode = () => current;

export const shownStack = () => /** @type {Stack} */ (stacks.get(current));

/** @param {string} name @param {Stack} stack */
export function addMode(name, stack) {
  stacks.set(name, stack);
  stack.drawn.listen(() => stageDrawn.emit());
  stack.pointed.listen(() => stagePointed.emit());
}

/**
 * Shows the elements whose data-modes attribute lists this mode, and hides the others.
 * @param {string} name
 */
function setMode(name) {
  if (!stacks.has(name)) return;
  const hadFocus = shownStack().element.contains(document.activeElement);
  current = name;
  markMode(name);
  for (const element of document.querySelectorAll("[data-modes]")) {
    element.toggleAttribute("hidden", !element.getAttribute("data-modes")?.split(" ").includes(name));
  }
  if (hadFocus) shownStack().active.canvas.focus();
  shownStack().redraw();
  modeChanged.emit();
}
