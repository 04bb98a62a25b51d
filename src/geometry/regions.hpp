#pragma once

// Parts of a scan and of a grid, and the relation between them.

#include "ctrecon/grid.hpp"
#include "geometry/tracing.hpp"

namespace ctrecon {

/// Returns the geometry of a box of columns, rows and views.
Geometry part_of(const Geometry& geometry, const Box& pixels);

/// Returns the grid of a box of voxels, which keep their places. The box may reach beyond the grid.
Grid part_of(const Grid& grid, const Box& voxels);

/// Returns a box that holds every voxel of the grid that has a weight in the pixels, in any projector model.
Box voxels_met(const Geometry& geometry, const Box& pixels, const Grid& grid);

/// Returns a box that holds every pixel in which the voxels have a weight, in any projector model.
Box pixels_met(const Geometry& geometry, const Grid& grid, const Box& voxels);

/// Returns the distance in mm between neighbouring rays near the middle of the grid, across its z axis and along
/// it. It is the mean over the views.
Eigen::Array2d ray_spacing(const Geometry& geometry, const Grid& grid);

}  // namespace ctrecon
