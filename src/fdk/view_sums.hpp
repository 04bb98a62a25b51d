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
  CTRECON_HOST_DEVICE const float* pixels_of(Index view) const { return filtered + view * rows * columns; }

  /// Interpolates bilinearly where the voxel falls on the view, and divides by the square of its depth.
  CTRECON_HOST_DEVICE float value_in(const float* pixels, const ViewMatrix<float>& matrix,
                                     const Voxel& voxel) const {
    const auto form = [&](const float(&of)[4]) {
      return of[0] * voxel.x + (of[1] * voxel.y + (of[2] * voxel.z + of[3]));
    };
    const float inverse = reciprocal(form(matrix.depth));
    const Neighbours across(form(matrix.column) * inverse, middle_column, columns, 0);
    const Neighbours up(form(matrix.row) * inverse, middle_row, rows, repeated_rows);
    const auto along_row = [&](int row) {
      return across.lower_weight * pixels[row * columns + across.lower] +
             across.upper_weight * pixels[row * columns + across.upper];
    };
    return (up.lower_weight * along_row(up.lower) + up.upper_weight * along_row(up.upper)) * inverse * inverse;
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
  int columns;
  int rows;
  /// The indices in a filtered view of the pixel from which the matrices count.
  int middle_column;
  int middle_row;
  /// So many rows beyond the first and the last repeat them. All other pixels beyond the view are 0.
  int repeated_rows;
  /// The first voxel and the number of samples, in the order x, y, z.
  int first[3];
  int size[3];
  int step;
  VoxelWeights weights;

 private:
  /// The two pixels on either side of a position along one axis. Their indices always lie within the view, and a
  /// pixel beyond it has the weight 0.
  struct Neighbours {
    CTRECON_HOST_DEVICE Neighbours(float position, int middle, int count, int repeated) {
      constexpr float kFarOutside = 4e6F;
      const float near = lesser(greater(position, -kFarOutside), kFarOutside);
      const float whole = floorf(near);
      const int index = static_cast<int>(whole) + middle;
      const auto clamped = [&](int i) { return i < 0 ? 0 : (i < count ? i : count - 1); };
      const auto holds = [&](int i) {
        return static_cast<unsigned>(i + repeated) < unsigned(count + 2 * repeated);
      };
      lower = clamped(index);
      upper = clamped(index + 1);
      lower_weight = holds(index) ? 1 - (near - whole) : 0;
      upper_weight = holds(index + 1) ? near - whole : 0;
    }

    int lower;
    int upper;
    float lower_weight;
    float upper_weight;
  };
};

}  // namespace ctrecon
