#pragma once

// The SIMD loops of the footprint pair. Each call runs on one thread.

#include "projectors/footprint_batch.hpp"

namespace ctrecon::cpu {

/// The running sums along z of a box of voxels. Each column of voxels has one more sum than it has voxels, and
/// starts with 0.
struct VoxelSums {
  float* of(Index x, Index y) const {
    return values + ((y - box.y.begin) * box.x.size() + x - box.x.begin) * (box.z.size() + 1);
  }

  float* values;
  Box box;
};

/// Adds the shadows of the columns of `voxels` to some views and rows of `pixels`, which has the batch's layout.
/// The ranges count from the first view and row of the layout, and the rows start at a whole
/// ColumnLayout::kRowGroup.
void add_shadows(const FootprintBatch& batch, const VoxelSums& sums, const Box& voxels, Range views, Range rows,
                 float* pixels);

/// A call of collect_shadows() takes at most this many voxels along x, y and z.
inline constexpr Index kCollectedSides[3] = {16, 4, 271};

/// Adds all views of the batch to the voxels. `pixel_sums` holds the running sums along each detector column.
void collect_shadows(const FootprintBatch& batch, const float* pixel_sums, const Block<float>& voxels);

}  // namespace ctrecon::cpu
