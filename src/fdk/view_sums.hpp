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
    const float inside = nearest_inside(position);
    const float first = lesser(floorf(inside), highest_first);
    return {static_cast<int>(first - lowest), inside - first, fading(position, inside)};
  }
  /// Returns the weight that one pixel has in the value at a position.
  CTRECON_HOST_DEVICE float share_of(float position, float pixel) const {
    const float inside = nearest_inside(position);
    return clamp_to_unit(1 - fabsf(inside - pixel)) * fading(position, inside);
  }
  /// Returns the position at which a pixel's share ends, below it if `side` is -1 and above it if `side` is 1.
  CTRECON_HOST_DEVICE float farthest_from(float pixel, float side) const {
    return pixel + side * (pixel == (side < 0 ? lowest : highest) ? reach : 1);
  }

  CTRECON_HOST_DEVICE float nearest_inside(float position) const {
    return lesser(greater(position, lowest), highest);
  }
  CTRECON_HOST_DEVICE float fading(float position, float inside) const {
    return clamp_to_unit(reach - fabsf(position - inside));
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

  /// Applies the transpose of value(): it adds a voxel's value to the four pixels.
  void spread(float value, float* lower, float* upper) const {
    const float above = value * weight * up;
    const float below = value * weight - above;
    lower[0] += below - below * right;
    lower[1] += below * right;
    upper[0] += above - above * right;
    upper[1] += above * right;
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
    return voxel_at(static_cast<int>(sample % size[0]), static_cast<int>(sample / size[0] % size[1]),
                    static_cast<int>(sample / size[0] / size[1]));
  }
  CTRECON_HOST_DEVICE Voxel voxel_at(int x, int y, int z) const {
    const auto at = [&](int axis, int i) { return static_cast<float>(first[axis] + i * step); };
    return {at(0, x), at(1, y), at(2, z)};
  }
  CTRECON_HOST_DEVICE const float* pixels_of(Index view) const { return filtered + view * view_stride; }

  /// Where a voxel falls on the detector.
  struct Image {
    CTRECON_HOST_DEVICE Image(const ViewMatrix<float>& matrix, const Voxel& voxel) {
      const auto form = [&](const float(&of)[4]) {
        return of[0] * voxel.x + (of[1] * voxel.y + (of[2] * voxel.z + of[3]));
      };
      inverse_depth = reciprocal(form(matrix.depth));
      column = form(matrix.column) * inverse_depth;
      row = form(matrix.row) * inverse_depth;
    }

    float column;
    float row;
    float inverse_depth;
  };

  CTRECON_HOST_DEVICE PixelSquare square_of(const ViewMatrix<float>& matrix, const Voxel& voxel) const {
    const Image image(matrix, voxel);
    const FilteredAxis::Between column = columns.at(image.column);
    const FilteredAxis::Between row = rows.at(image.row);
    return {row.first * row_stride + column.first, column.fraction, row.fraction,
            column.weight * row.weight * image.inverse_depth * image.inverse_depth};
  }
  /// Returns the factor by which a voxel takes one pixel of its square_of(), and 0 for any other pixel.
  CTRECON_HOST_DEVICE float share_of(const ViewMatrix<float>& matrix, const Voxel& voxel, float column,
                                     float row) const {
    const Image image(matrix, voxel);
    return columns.share_of(image.column, column) * rows.share_of(image.row, row) * image.inverse_depth *
           image.inverse_depth;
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
