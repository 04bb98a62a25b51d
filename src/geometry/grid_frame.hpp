#pragma once

// A rotated grid has a frame of its own, which is the object's frame turned about the grid's center until the
// grid's axes are x, y and z. Code that needs such an upright grid turns the scan into that frame.

#include <Eigen/Geometry>

#include "ctrecon/grid.hpp"

namespace ctrecon {

inline bool is_rotated(const Grid& grid) { return !grid.rotation().isZero(0); }

/// Returns the grid as it is before its rotation, which is how it lies in its own frame.
inline Grid unrotated(const Grid& grid) { return {grid.size(), grid.voxel_size(), grid.center()}; }

/// Returns the coordinates that a point of the object has in the grid's frame.
Eigen::Vector3d in_frame_of(const Grid& grid, const Eigen::Vector3d& point);
/// Returns a scan that sees unrotated(grid) as the given scan sees the grid.
Geometry in_frame_of(const Grid& grid, const Geometry& geometry);
/// Returns the smallest box in the grid's frame that holds a box of the object's frame.
Eigen::AlignedBox3d in_frame_of(const Grid& grid, const Eigen::AlignedBox3d& box);

/// Takes an unrotated grid that lies in the frame of `grid`, and returns the same voxels in the object's frame.
Grid out_of_frame_of(const Grid& grid, const Grid& upright);

/// Returns the box of the voxels' outer faces, in the grid's own frame.
Eigen::AlignedBox3d outline_of(const Grid& grid);

}  // namespace ctrecon
