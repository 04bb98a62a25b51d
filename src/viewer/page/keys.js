// A shortcut presses the visible button, or focuses the field, whose data-keys attribute lists the key.

import { byId, find, setPressed } from "./dom.js";
import { shownStack } from "./stage.js";

/**
 * Tells whether the element that has the focus needs this key itself.
 * @param {KeyboardEvent} event
 */
function isTaken({ target, key }) {
  if (document.querySelector("dialog[open]") || target instanceof HTMLSelectElement) return true;
  if (target instanceof HTMLInputElement && !["range", "checkbox"].includes(target.type)) return true;
  return key === " " && target instanceof Element && target.matches("button, summary, [type=checkbox]");
}

/** @param {KeyboardEvent} event */
function handleKey(event) {
  if (event.ctrlKey || event.metaKey || event.altKey) return;
  const { active } = shownStack();
  if (event.key === "Escape" && !document.querySelector("dialog[open]")) active.canvas.focus();
  if (isTaken(event)) return;
  const key = event.key === " " ? "space" : event.key.toLowerCase();
  for (const element of document.querySelectorAll("[data-keys]")) {
    if (!(element instanceof HTMLElement) || !element.dataset.keys?.split(" ").includes(key)) continue;
    const pane = element.closest(".pane");
    if (element.offsetParent === null || (pane && pane !== active.element)) continue;
    event.preventDefault();
    if (element instanceof HTMLInputElement) element.select();
    else element.click();
    return;
  }
}

export function startKeys() {
  document.addEventListener("keydown", handleKey);
  byId("show-keys").addEventListener("click", () => find("#keys", HTMLDialogElement).showModal());
  byId("crosshair").addEventListener("click", () => {
    setPressed(byId("crosshair"), !document.body.classList.toggle("without-crosshair"));
    shownStack().redraw();
  });
}
