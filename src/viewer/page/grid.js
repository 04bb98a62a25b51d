// A grid may be rotated. The panes work in mm along the grid's own axes, measured from the world's origin, so two
// grids with the same rotation share their coordinates.

const DEGREES = 180 / Math.PI;

/** @param {number[]} a @param {number[]} b */
const dot = (a, b) => a.reduce((sum, value, i) => sum + value * b[i], 0);

/** @param {Grid} grid @returns {Lattice} */
export function latticeOf({ size, voxel_size: spacing, center, axes }) {
  return { size, spacing, first: axes.map((axis, a) => dot(center, axis) - ((size[a] - 1) / 2) * spacing[a]) };
}

/**
 * Returns the world's x, y and z of a place.
 * @param {number[][]} axes @param {number[]} place
 */
export const worldOf = (axes, place) => [0, 1, 2].map((w) => dot(place, axes.map((axis) => axis[w])));

/**
 * Turns one axis toward another, about the third.
 * @param {number[][]} axes @param {number[]} pair @param {number} degrees
 */
export function turnedAxes(axes, [from, toward], degrees) {
  const [cos, sin] = [Math.cos(degrees / DEGREES), Math.sin(degrees / DEGREES)];
  const turned = [...axes];
  turned[from] = axes[from].map((value, w) => cos * value + sin * axes[toward][w]);
  turned[toward] = axes[toward].map((value, w) => cos * value - sin * axes[from][w]);
  return turned;
}

/**
 * Returns the degrees RX, RY and RZ for which the axes are the columns of Rz Ry Rx.
 * @param {number[][]} axes
 */
export function rotationOf([x, y, z]) {
  const level = Math.hypot(x[0], x[1]);
  const aboutY = Math.atan2(-x[2], level);
  // When RY is a right angle, RX and RZ turn about the same line, and RZ takes all of that turn.
  const angles = level < 1e-9
    ? [0, aboutY, Math.atan2(-y[0], y[1])]
    : [Math.atan2(y[2], z[2]), aboutY, Math.atan2(x[1], x[0])];
  return angles.map((angle) => angle * DEGREES);
}
