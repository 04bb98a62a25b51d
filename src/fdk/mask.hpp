#pragma once

#include "ctrecon/fdk.hpp"
#include "geometry/perspective.hpp"

namespace ctrecon {

/// Returns the voxels of a grid that a mask leaves as they are.
Cylinder voxels_to_keep(Mask mask, const Grid& grid, const Geometry& geometry);

/// Sets the voxels outside the mask to 0.
void clear_outside(const Cylinder& mask, Array& volume);

}  // namespace ctrecon
