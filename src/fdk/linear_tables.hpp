#pragma once

// FDK's tables as plain arrays, for the kernels that apply its linear form without a texture.

#include "fdk/view_sums.hpp"
#include "geometry/voxel_span.hpp"

namespace ctrecon {

/// The geometry and the weights of one view.
struct WeightedView {
  /// Returns FDK's weight of a pixel, whose column and row count from middle_index().
  CTRECON_HOST_DEVICE float pixel_weight(float column, float row) const {
    return redundancy.arc > 0 ? weights.weight<true>(column, row, redundancy)
                              : weights.weight<false>(column, row, redundancy);
  }

  SummedView summed;
  ViewWeights weights;
  Redundancy redundancy;
};

std::vector<WeightedView> weighted_views_of(const FdkTables& tables);

/// Returns the voxels that the mask keeps in each line of the volume, as [z][y].
std::vector<VoxelSpan> kept_spans(const FdkTables& tables);

}  // namespace ctrecon
