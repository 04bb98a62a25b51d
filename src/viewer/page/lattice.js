// These functions convert between the indices of a lattice and its coordinates, which the page calls places.

import { clamp } from "./numbers.js";

/** @param {Lattice} lattice @param {number[]} indices */
export const placeOf = ({ first, spacing }, indices) => indices.map((index, a) => first[a] + index * spacing[a]);

/**
 * Returns the nearest indices, which may lie outside the lattice.
 * @param {Lattice} lattice @param {number[]} place
 */
export const indicesAt = ({ first, spacing }, place) =>
  place.map((p, a) => Math.round((p - first[a]) / spacing[a]));

/** @param {Lattice} lattice @param {number[]} indices */
export const holds = ({ size }, indices) => indices.every((index, a) => index >= 0 && index < size[a]);

/** @param {Lattice} lattice @param {number[]} indices */
export const nearestWithin = ({ size }, indices) => indices.map((index, a) => clamp(index, 0, size[a] - 1));

/** @param {Lattice} lattice */
export const middleOf = ({ size }) => size.map((count) => Math.floor(count / 2));

/**
 * Returns the outer edges of the outermost samples.
 * @param {Lattice} lattice @returns {Bounds}
 */
export function boundsOf(lattice) {
  const { size } = lattice;
  return { low: placeOf(lattice, size.map(() => -0.5)), high: placeOf(lattice, size.map((count) => count - 0.5)) };
}

/** @param {Bounds} bounds */
export const centerOf = ({ low, high }) => low.map((start, a) => (start + high[a]) / 2);

/** @param {Bounds} bounds */
export const extentOf = ({ low, high }) => low.map((start, a) => high[a] - start);

/**
 * Returns the two-dimensional lattice along these axes.
 * @param {Lattice} lattice @param {number[]} axes
 */
export function planeOf({ size, spacing, first }, axes) {
  const pick = (/** @type {number[]} */ values) => axes.map((axis) => values[axis]);
  return { size: pick(size), spacing: pick(spacing), first: pick(first) };
}

/**
 * Returns the lattice of the samples that a region takes.
 * @param {Lattice} plane @param {Region} region
 */
export function samplesOf(plane, { start, stop, step }) {
  const size = start.map((from, a) => Math.ceil((stop[a] - from) / step));
  return { size, spacing: plane.spacing.map((pitch) => pitch * step), first: placeOf(plane, start) };
}

/**
 * Tells whether a region has all that another one wants.
 * @param {Region} region @param {Region} wanted
 */
export function covers(region, wanted) {
  const spans = (/** @type {number} */ a) => region.start[a] <= wanted.start[a] && region.stop[a] >= wanted.stop[a];
  return region.index === wanted.index && region.step <= wanted.step && spans(0) && spans(1);
}

/**
 * Returns a copy with new values along some axes.
 * @param {number[]} all @param {number[]} axes @param {number[]} values
 */
export const replaced = (all, axes, values) => all.map((old, axis) => values[axes.indexOf(axis)] ?? old);
