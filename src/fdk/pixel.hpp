#pragma once

#include <cmath>

#include "base/float_math.hpp"

// The weight of one pixel before the ramp filter, on every back end.

namespace ctrecon {

/// From 0 up to 1 as t goes from 0 to 1, with no kink.
CTRECON_HOST_DEVICE float smooth_step(float t) {
  const float within = within_0_and_1(t);
  return within * within * (3 - 2 * within);
}

/// Within 5e-7, and without a library call, so that the CPU can use vectors. It halves the angle twice, after which
/// the series is short.
CTRECON_HOST_DEVICE float arctangent(float tangent) {
  const float half = tangent / (1 + sqrtf(1 + tangent * tangent));
  const float t = half / (1 + sqrtf(1 + half * half));
  const float s = t * t;
  return 4 * t *
         (1 + s * (-1.0F / 3 + s * (1.0F / 5 + s * (-1.0F / 7 + s * (1.0F / 9 + s * (-1.0F / 11 + s / 13))))));
}

/// The ray at angle b and fan angle g runs along the same mid-plane line as that at b + pi - 2 g and -g. Their two
/// weights add up to 1, and change smoothly along a row, as the ramp filter needs.
struct Redundancy {
  /// A full circle has both. With the axis off center, the weight falls to 0 at the short edge, and is 1 where only
  /// the long side sees the line.
  float wide_sign = 0;  ///< 0 weighs every ray by one half
  float start = 0;      ///< the |tan g| where the weight leaves one half
  float inverse_width = 0;
  /// Radians of a short scan, or 0. Views fade in and out at its ends, and two rays share by how present they are.
  float arc = 0;

  CTRECON_HOST_DEVICE float in_full_circle(float fan_tangent) const {
    return 0.5F +
           0.5F * wide_sign * copysignf(smooth_step((fabsf(fan_tangent) - start) * inverse_width), fan_tangent);
  }

  /// `angle` counts from the start of the arc.
  CTRECON_HOST_DEVICE float in_short_scan(float angle, float fan_tangent) const {
    constexpr float kPi = 3.14159265F;
    constexpr float kFade = kPi / 6;
    const auto presence = [this](float at) { return smooth_step(lesser(at, arc - at) / kFade); };
    const float opposite = angle + kPi - 2 * arctangent(fan_tangent);
    const float own = presence(angle);
    return own / (own + presence(opposite < 2 * kPi ? opposite : opposite - 2 * kPi));
  }
};

/// Vectors are in the view's SourceFrame, in orbit radii.
struct ViewWeights {
  float middle_ray[3];  ///< to the pixel at middle_index()
  float column_step[3];
  float row_step[3];
  float scale;  ///< 1/mm
  float angle;  ///< for Redundancy::in_short_scan

  /// scale * cos(the angle between the ray and the way to the axis) * redundancy. `column` and `row` count from
  /// middle_index(). kShort says whether the redundancy has an arc.
  template <bool kShort>
  CTRECON_HOST_DEVICE float weight(float column, float row, const Redundancy& redundancy) const {
    const float inward = middle_ray[0] + column * column_step[0] + row * row_step[0];
    const float along = middle_ray[1] + column * column_step[1] + row * row_step[1];
    const float up = middle_ray[2] + column * column_step[2] + row * row_step[2];
    const float cosine = inward / sqrtf(inward * inward + along * along + up * up);
    const float share =
        kShort ? redundancy.in_short_scan(angle, along / inward) : redundancy.in_full_circle(along / inward);
    // Only an extended row of a very wide fan can point away from the axis.
    return inward > 0 ? scale * cosine * share : 0;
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
