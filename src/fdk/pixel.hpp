#pragma once

#include <cmath>

#include "base/float_math.hpp"

// The weight of one pixel before the ramp filter, on every back end.

namespace ctrecon {

/// Rises from 0 to 1 as t goes from 0 to 1, with a slope of 0 at both ends.
CTRECON_HOST_DEVICE float smooth_step(float t) {
  const float within = clamp_to_unit(t);
  return within * within * (3 - 2 * within);
}

/// Returns the arctangent to within 5e-7 radians. It calls no library function, so that the CPU can vectorize it.
/// Halving the angle twice makes a short Taylor series sufficient.
CTRECON_HOST_DEVICE float arctangent(float tangent) {
  const float half = tangent / (1 + sqrtf(1 + tangent * tangent));
  const float t = half / (1 + sqrtf(1 + half * half));
  const float s = t * t;
  return 4 * t *
         (1 + s * (-1.0F / 3 + s * (1.0F / 5 + s * (-1.0F / 7 + s * (1.0F / 9 + s * (-1.0F / 11 + s / 13))))));
}

/// Weights the rays that a scan measures twice. In the mid-plane, the ray at view angle b and fan angle g runs
/// along the same line as the ray at b + pi - 2 g and -g. The weights of the two rays add up to 1, and change
/// smoothly along a row, as the ramp filter needs.
struct Redundancy {
  /// These three members describe a full circle. With an offset detector, the weight falls to 0 at the short edge,
  /// and is 1 where only the long side sees the line (Wang 2002). It rises by one half at each end of the overlap.
  /// If the two rises are as wide as the whole overlap, they are one smooth step through the axis.
  float wide_sign = 0;      ///< Fan::wide_sign, or 0 to weight every ray by one half
  float overlap = 0;        ///< Fan::overlap
  float inverse_width = 0;  ///< 1 / the range of tan g that each rise takes
  /// The arc of a short scan in radians, or 0 for a full circle.
  float arc = 0;

  CTRECON_HOST_DEVICE float in_full_circle(float fan_tangent) const {
    const float toward_wide = wide_sign * fan_tangent;
    return 0.5F + 0.5F * (smooth_step((overlap + toward_wide) * inverse_width) -
                          smooth_step((overlap - toward_wide) * inverse_width));
  }

  /// Returns the weight in a short scan, with `angle` in radians from the start of the arc. It serves the purpose
  /// of Parker's weights (1982), but suits any arc. Views fade in and out over 30 degrees at the ends of the arc,
  /// and the two rays along a line share the weight in proportion to how far their views are faded in.
  CTRECON_HOST_DEVICE float in_short_scan(float angle, float fan_tangent) const {
    constexpr float kPi = 3.14159265F;
    constexpr float kFade = kPi / 6;
    const auto presence = [this](float at) { return smooth_step(lesser(at, arc - at) / kFade); };
    const float opposite = angle + kPi - 2 * arctangent(fan_tangent);
    const float own = presence(angle);
    return own / (own + presence(opposite < 2 * kPi ? opposite : opposite - 2 * kPi));
  }
};

/// Gives the weight of each pixel of one view. The vectors are in the view's SourceFrame, in units of the orbit's
/// radius.
struct ViewWeights {
  float middle_ray[3];  ///< from the source to the pixel at middle_index()
  float column_step[3];
  float row_step[3];
  float scale;  ///< 1/mm
  float angle;  ///< radians, for Redundancy::in_short_scan
  /// Each row of a tilted detector lies farther from the source than the one before, by this fraction of the middle
  /// row's distance. Dividing by that distance makes the result that of an upright detector.
  float recession;

  /// Returns scale * redundancy * FDK's cosine weight, which is the cosine of the angle between the ray and the
  /// direction to the axis. `column` and `row` count from middle_index(). kShort must tell whether the scan is a
  /// short scan.
  template <bool kShort>
  CTRECON_HOST_DEVICE float weight(float column, float row, const Redundancy& redundancy) const {
    const float inward = middle_ray[0] + column * column_step[0] + row * row_step[0];
    const float along = middle_ray[1] + column * column_step[1] + row * row_step[1];
    const float up = middle_ray[2] + column * column_step[2] + row * row_step[2];
    const float cosine = inward / sqrtf(inward * inward + along * along + up * up);
    const float share =
        kShort ? redundancy.in_short_scan(angle, along / inward) : redundancy.in_full_circle(along / inward);
    // Only an extended row of a very wide fan can point away from the axis.
    return inward > 0 ? scale / (1 + row * recession) * cosine * share : 0;
  }

  /// Returns the unmatched backprojector's weight, which is scale * the length of the ray. For this use, the
  /// vectors may be in any frame.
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
