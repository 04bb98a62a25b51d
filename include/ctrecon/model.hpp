#pragma once

#pragma GCC visibility push(default)
namespace ctrecon {

/// How a projector turns voxels into the line integral along the ray to a pixel's center.
enum class Model {
  interpolated,  ///< Joseph's method: one bilinear sample in each slice along the ray's main axis
  siddon,        ///< each voxel is a uniform box, and counts by the exact length of the ray within it
};

}  // namespace ctrecon
#pragma GCC visibility pop
