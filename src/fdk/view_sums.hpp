#pragma once

// The second half of FDK for a few voxels: the backprojection of filtered views that lie in a device's memory as a
// plain array. It needs no texture and no plan, so it starts at once. Every back end compiles these functions.

#include <cmath>
#include <vector>

#include "base/stepped_box.hpp"
#include "fdk/voxel_weights.hpp"
#include "geometry/perspective.hpp"

namespace ctrecon {

struct FdkTables;

/// What the backprojection needs to know about one view.
struct SummedView {
  ViewMatrix<float> matrix;
  /// See FdkTables::turns.
  float turn;
  StackBlend blend;
};

/// Returns the entries for a range of the scan's views.
std::vector<SummedView> summed_views(const FdkTables& tables, Range views);

/// One axis of a filtered view. Positions count from its middle_index(), as the matrices give them.
struct FilteredAxis {
  /// A position between two neighbouring pixels, which both lie within the view.
  struct Between {
    int first;
    float fraction;
    /// This falls from 1 to 0 over the pixel beyond the last value.
    float weight;
  };

  /// The axis has the pixels `pixels`, in the indices of `detector`. `repeated` further pixels on either side
  /// repeat the outermost, and all beyond them are 0.
  FilteredAxis(Range pixels, Range detector, Index repeated);

  CTRECON_HOST_DEVICE Between at(float position) const {
    const float inside = lesser(greater(position, lowest), highest);
    const float first = lesser(floorf(inside), highest_first);
    return {static_cast<int>(first - lowest), inside - first, clamp_to_unit(reach - fabsf(position - inside))};
  }

  float lowest;
  float highest;
  float highest_first;
  float reach;
};

/// The four pixels that a voxel takes from one view.
struct PixelSquare {
  /// `lower` and `upper` each hold two neighbouring pixels of a row.
  CTRECON_HOST_DEVICE float value(const float* lower, const float* upper) const {
    const float below = lower[0] + (lower[1] - lower[0]) * right;
    const float above = upper[0] + (upper[1] - upper[0]) * right;
    return (below + (above - below) * up) * weight;
  }

  /// The offset of the first pixel in its view.
  int offset;
  float right;
  float up;
  /// It includes the division by the square of the voxel's depth.
  float weight;
};

/// The sums of some filtered views in the samples of a stepped box of voxels.
struct ViewSums {
  /// The voxel counts from middle_index().
  struct Voxel {
    float x;
    float y;
    float z;
  };

  /// `filtered` holds the output of a FilterOperation with these tables, from the first view to be summed on.
  ViewSums(const FdkTables& tables, const float* filtered, const SteppedBox& voxels);

  CTRECON_HOST_DEVICE Index count() const { return Index{size[0]} * size[1] * size[2]; }
  CTRECON_HOST_DEVICE Voxel voxel_of(Index sample) const {
    const auto at = [&](int axis, Index i) { return static_cast<float>(first[axis] + i * step); };
    return {at(0, sample % size[0]), at(1, sample / size[0] % size[1]), at(2, sample / size[0] / size[1])};
  }
  CTRECON_HOST_DEVICE const float* pixels_of(Index view) const { return filtered + view * view_stride; }

  CTRECON_HOST_DEVICE PixelSquare square_of(const ViewMatrix<float>& matrix, const Voxel& voxel) const {
    const auto form = [&](const float(&of)[4]) {
      return of[0] * voxel.x + (of[1] * voxel.y + (of[2] * voxel.z + of[3]));
    };
    const float inverse = reciprocal(form(matrix.depth));
    const FilteredAxis::Between column = columns.at(form(matrix.column) * inverse);
    const FilteredAxis::Between row = rows.at(form(matrix.row) * inverse);
    return {row.first * row_stride + column.first, column.fraction, row.fraction,
            column.weight * row.weight * inverse * inverse};
  }

  /// Returns whether weight_of() can be other than 1.
  CTRECON_HOST_DEVICE bool is_weighted() const { return weights.is_helix() || weights.is_stack(); }
  /// Returns the weight of a view of a helix or a stack in a voxel.
  CTRECON_HOST_DEVICE float weight_of(const SummedView& view, const Voxel& voxel) const {
    if (weights.is_stack()) return view.blend.share_of(weights.places.at(voxel.x, voxel.y, voxel.z));
    const HelixWeights::Turn turn(view.turn);
    const auto spacing = static_cast<float>(weights.helix.node_spacing);
    const auto past_node =
        static_cast<float>(weights.helix.past_node(static_cast<int>(voxel.z), weights.helix.node_spacing));
    const float lower = helix_weight(weights, turn, voxel.x, voxel.y, voxel.z - past_node);
    if (past_node == 0) return lower;
    const float upper = helix_weight(weights, turn, voxel.x, voxel.y, voxel.z - past_node + spacing);
    return lower + (upper - lower) * past_node / spacing;
  }

  const float* filtered;
  FilteredAxis columns;
  FilteredAxis rows;
  /// The row stride is 0 for a single row, which then stands in for its neighbour.
  int row_stride;
  Index view_stride;
  /// The first voxel and the number of samples, in the order x, y, z.
  int first[3];
  int size[3];
  int step;
  VoxelWeights weights;
};

}  // namespace ctrecon
