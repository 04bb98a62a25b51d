#pragma once

// A perspective projection keeps lines straight, so the projections of a box's eight corners bound the projections
// of all its voxels.

#include <array>
#include <cmath>
#include <limits>

#include "geometry/perspective.hpp"

namespace ctrecon {

/// Where a voxel projects onto the detector. `column` and `row` are in pixels from middle_index(), and `depth` is
/// in the unit of the ViewMatrix.
struct Projection {
  double column;
  double row;
  double depth;
};

/// The eight corner voxels of a box. `x`, `y` and `z` hold the box's first and last index on each axis, counted
/// from the volume's middle_index(). Bits 0, 1 and 2 of a corner's number select the last index on x, y and z.
struct Corners {
  Corners(const Box& box, const Box& volume)
      : x(ends(box.x, volume.x)), y(ends(box.y, volume.y)), z(ends(box.z, volume.z)) {}

  static std::array<double, 2> ends(Range range, Range axis) {
    return {static_cast<double>(range.begin - middle_index(axis)),
            static_cast<double>(range.end - 1 - middle_index(axis))};
  }
  Projection project(const ViewMatrix<double>& matrix, int corner) const {
    const auto apply = [&](const double(&form)[4]) {
      return form[0] * x[corner & 1] + form[1] * y[(corner >> 1) & 1] + form[2] * z[corner >> 2] + form[3];
    };
    const double depth = apply(matrix.depth);
    const double inverse = 1 / depth;
    return {apply(matrix.column) * inverse, apply(matrix.row) * inverse, depth};
  }
  /// Returns the largest sum of the absolute terms of a linear form within the box. The rounding error of the form
  /// is proportional to that sum.
  double magnitude(const double (&form)[4]) const {
    return std::abs(form[0]) * std::max(-x[0], x[1]) + std::abs(form[1]) * std::max(-y[0], y[1]) +
           std::abs(form[2]) * std::max(-z[0], z[1]) + std::abs(form[3]);
  }

  std::array<double, 2> x, y, z;
};

struct Interval {
  void include(double value) {
    low = std::min(low, value);
    high = std::max(high, value);
  }
  void keep_within(const Interval& other) {
    low = std::max(low, other.low);
    high = std::min(high, other.high);
  }
  double size() const { return high - low; }
  double middle() const { return (low + high) / 2; }
  /// Returns the largest absolute value in the interval.
  double reach() const { return std::max(-low, high); }

  double low = std::numeric_limits<double>::infinity();
  double high = -low;
};

/// The intervals of column, row and depth that a box's voxels cover in one view. `column` and `row` are valid only
/// if lie_ahead() is true.
struct ProjectedBounds {
  ProjectedBounds(const Corners& corners, const ViewMatrix<double>& matrix) {
    for (int corner = 0; corner < 8; ++corner) {
      const Projection projection = corners.project(matrix, corner);
      column.include(projection.column);
      row.include(projection.row);
      depth.include(projection.depth);
    }
  }
  /// Returns whether all voxels lie in front of the source, by more than a thousandth of the unit of depth.
  bool lie_ahead() const { return depth.low > 1e-3 && std::isfinite(depth.low); }

  Interval column;
  Interval row;
  Interval depth;
};

}  // namespace ctrecon
