// The readout gives the position and the value under the pointer, or else at the crosshair.

import { byId, setText } from "./dom.js";
import { indicesAt, replaced } from "./lattice.js";
import { significant } from "./numbers.js";
import { shownStack, stageDrawn, stagePointed } from "./stage.js";

function update() {
  const stack = shownStack();
  const { pointer, source } = stack;
  const hovered = pointer?.pane.sampleAt(pointer.pane.viewport.toPlace(pointer.point));
  const pane = pointer && hovered ? pointer.pane : stack.active;
  // A picture may hold only every n-th sample, so the readout names the sample whose value it gives.
  const sample = hovered ?? pane.sampleAt(pane.crosshairPlace);
  const inPlane = sample ? indicesAt(pane.plane, sample.place) : pane.crosshairIndices;
  const { picture } = pane.loader;
  const isCurrent = picture?.source === source && picture.region.index === pane.index;
  setText(byId("readout-of"), hovered ? "Pointer" : "Crosshair");
  setText(byId("readout-value"), sample && isCurrent ? `${significant(sample.value, 6)} ${source.valueUnit}` : "…");
  setText(byId("readout-place"), source.describe(replaced(stack.crosshair, pane.axes, inPlane)));
}

export function startReadout() {
  stageDrawn.listen(update);
  stagePointed.listen(update);
}
