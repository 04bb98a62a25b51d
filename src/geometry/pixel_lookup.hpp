#pragma once

#include <cmath>

#include "base/float_math.hpp"

namespace ctrecon {

/// Tells where the ray through a point of a flat virtual detector meets the real detector in one view. The columns
/// and the rows of both detectors count from their middles.
struct PixelLookup {
  struct Pixel {
    float column;
    float row;
  };

  CTRECON_HOST_DEVICE Pixel locate(float column, float row) const {
    const auto form = [&](int i) { return matrix[i][0] * column + matrix[i][1] * row + matrix[i][2]; };
    // A ray that runs away from the real detector is sent far beyond its border.
    const float inverse_depth = 1 / greater(form(2), 1e-6F);
    if (columns_per_radian == 0) return {form(0) * inverse_depth, form(1) * inverse_depth};
    const float tangent = form(0) * inverse_depth;
    const float cosine = 1 / sqrtf(1 + tangent * tangent);
    // The sine rule gives the angle between the ray and the cylinder's radius at the point where they meet.
    const float sine = lesser(greater(eccentricity * tangent * cosine, -1), 1);
    const float bend = atanf(tangent) + (eccentricity == 0 ? 0 : asinf(sine));
    const float path = eccentricity * cosine + sqrtf(1 - sine * sine);
    return {columns_per_radian * bend + offset.column,
            rows_per_radius * path * cosine * form(1) * inverse_depth + offset.row};
  }

  /// For a flat detector, this is the homography to its pixels. For a cylinder, it gives the ray's components
  /// across the columns, along them, and outward.
  float matrix[3][3];
  /// The remaining members are 0 for a flat detector.
  float columns_per_radian;
  float rows_per_radius;
  /// The distance from the source to the cylinder's axis, as a fraction of its radius.
  float eccentricity;
  /// The pixel that the ray along `outward` meets.
  Pixel offset;
};

}  // namespace ctrecon
