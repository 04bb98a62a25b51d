#pragma once

#include <cmath>

#include "base/host_device.hpp"

// What happens to one pixel before the ramp filter, on every back end.

namespace ctrecon {

/// Starved pixels are raised to this transmission, a line integral of 13.8.
inline constexpr float kLeastTransmission = 1e-6F;

/// The line integral that a sample stands for. Sets `non_finite` and gives 0 if it stands for none.
CTRECON_HOST_DEVICE float line_integral(float sample, bool take_log, float dark, float gain, bool& non_finite) {
  if (take_log && gain == 0) return 0;
  const float value = take_log ? (sample - dark) * gain : sample;
  if (!std::isfinite(value)) {
    non_finite = true;
    return 0;
  }
  return take_log ? -logf(value > kLeastTransmission ? value : kLeastTransmission) : value;
}

/// A full circle measures each mid-plane line twice, at fan tangents s and -s, so w(s) + w(-s) = 1. With the axis
/// off center, w falls smoothly to 0 at the short edge, and is 1 where only the long side sees the line.
struct Redundancy {
  float wide_sign = 0;  ///< 0 weighs every ray by one half
  float start = 0;      ///< the |s| where w leaves one half
  float inverse_width = 0;

  CTRECON_HOST_DEVICE float weight(float fan_tangent) const {
    const float past_start = (fabsf(fan_tangent) - start) * inverse_width;
    const float t = past_start < 0 ? 0 : (past_start > 1 ? 1 : past_start);
    return 0.5F + 0.5F * wide_sign * copysignf(t * t * (3 - 2 * t), fan_tangent);
  }
};

/// Vectors are in the view's SourceFrame, in orbit radii.
struct ViewWeights {
  float middle_ray[3];  ///< to the pixel at middle_index()
  float column_step[3];
  float row_step[3];
  float scale;  ///< 1/mm

  /// scale * cos(the angle between the ray and the way to the axis) * redundancy. `column` and `row` count from
  /// middle_index().
  CTRECON_HOST_DEVICE float weight(float column, float row, const Redundancy& redundancy) const {
    const float inward = middle_ray[0] + column * column_step[0] + row * row_step[0];
    const float along = middle_ray[1] + column * column_step[1] + row * row_step[1];
    const float up = middle_ray[2] + column * column_step[2] + row * row_step[2];
    const float cosine = inward / sqrtf(inward * inward + along * along + up * up);
    return scale * cosine * redundancy.weight(along / inward);
  }

  /// For Operation::unmatched, in any frame: scale * the length of the ray.
  CTRECON_HOST_DEVICE float unfiltered_weight(float column, float row) const {
    float squared_length = 0;
    for (int i = 0; i < 3; ++i) {
      const float component = middle_ray[i] + column * column_step[i] + row * row_step[i];
      squared_length += component * component;
    }
    return scale * sqrtf(squared_length);
  }
};

}  // namespace ctrecon
