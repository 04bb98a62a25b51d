#pragma once

#pragma GCC visibility push(default)
namespace ctrecon {

/// Says how a projector turns voxels into the line integral of a pixel.
enum class Model {
  interpolated,  ///< Joseph's method: one bilinear sample in each slice along the ray's main axis
  siddon,        ///< each voxel is a uniform box, and counts by the exact length of the ray within it
  footprint,     ///< each voxel is a uniform box, and counts by the overlap of its shadow with the pixel
};

}  // namespace ctrecon
#pragma GCC visibility pop
