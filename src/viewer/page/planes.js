// This module shows a grid of voxels as three linked planes.

import { byId } from "./dom.js";
import { greysFor } from "./greys.js";
import { latticeOf, worldOf } from "./grid.js";
import { boundsOf, centerOf, placeOf } from "./lattice.js";
import { coordinate } from "./numbers.js";
import { state, stateChanged } from "./state.js";
import { Stack } from "./stack.js";

const AXIS_NAMES = ["x", "y", "z"];
const TITLES = ["YZ plane", "XZ plane", "XY plane"];

/** @param {string} name @param {Grid} grid @returns {Source} */
function sourceOf(name, grid) {
  const { revision, units, air } = state();
  const lattice = latticeOf(grid);
  return {
    lattice,
    revision,
    greys: greysFor(`voxels in ${units}`),
    lengthUnit: "mm",
    valueUnit: units,
    masked: air,
    path: (axis, { index, start, stop, step }) =>
      `plane?grid=${name}&axis=${AXIS_NAMES[axis]}&index=${index}` +
      `&across=${start[0]}:${stop[0]}&up=${start[1]}:${stop[1]}&step=${step}`,
    describe(indices) {
      const world = worldOf(grid.axes, placeOf(lattice, indices));
      const millimeters = world.map((value) => coordinate(value, Math.min(...grid.voxel_size)));
      return `voxel ${indices.join(", ")} at ${millimeters.join(", ")} mm`;
    },
  };
}

/**
 * Returns a stack that follows one of the state's grids, in the element of this id.
 * @param {string} id @param {"volume" | "surroundings"} name @param {() => Grid} gridOf @param {number} [margin]
 */
export function planesOf(id, name, gridOf, margin) {
  const layouts = [2, 1, 0].map((normal) => ({ name: AXIS_NAMES[normal], title: TITLES[normal], normal, margin }));
  const stack = new Stack(byId(id), sourceOf(name, gridOf()), AXIS_NAMES, layouts);
  let rotation = String(gridOf().rotation);
  stateChanged.listen(() => {
    // A new rotation gives every place another meaning, so the panes return to the volume's center.
    const isTurned = rotation !== String(gridOf().rotation);
    rotation = String(gridOf().rotation);
    if (isTurned) for (const pane of stack.panes) pane.viewport.fit();
    stack.show(sourceOf(name, gridOf()), isTurned ? centerOf(boundsOf(latticeOf(state().grid))) : undefined);
  });
  return stack;
}
