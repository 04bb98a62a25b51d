#pragma once

// A perspective keeps lines straight, so a box's corners bound where its voxels fall.

#include <array>
#include <cmath>
#include <limits>

#include "geometry/perspective.hpp"

namespace ctrecon {

/// Where a voxel falls, in pixels from middle_index().
struct Projection {
  double column;
  double row;
  double depth;
};

/// The first and the last voxel of a box along each axis, counted from the volume's middle. Bits 0, 1 and 2 of a
/// corner's number choose the last along x, y and z.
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
  /// Bounds every term of the form, and so its rounding error.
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
  /// The greatest distance from 0.
  double reach() const { return std::max(-low, high); }

  double low = std::numeric_limits<double>::infinity();
  double high = -low;
};

/// Over all voxels of the box. The column's and the row's hold only if they lie ahead.
struct Spans {
  Spans(const Corners& corners, const ViewMatrix<double>& matrix) {
    for (int corner = 0; corner < 8; ++corner) {
      const Projection projection = corners.project(matrix, corner);
      column.include(projection.column);
      row.include(projection.row);
      depth.include(projection.depth);
    }
  }
  /// Well ahead of the source.
  bool lie_ahead() const { return depth.low > 1e-3 && std::isfinite(depth.low); }

  Interval column;
  Interval row;
  Interval depth;
};

}  // namespace ctrecon
