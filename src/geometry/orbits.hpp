#pragma once

#include <algorithm>

#include "ctrecon/geometry.hpp"

namespace ctrecon {

/// Returns the angle in degrees at which a helix passes z = 0. The orbit must have an angle.
inline double level_angle_of(const CircularOrbit& orbit) {
  const auto [least, greatest] = std::ranges::minmax(orbit.angles);
  return orbit.level_angle.value_or((least + greatest) / 2);
}

/// Returns whether the orbit is one circle in the plane z = 0, with a flat detector that faces the source.
inline bool is_plain_circle(const CircularOrbit& orbit) {
  return orbit.feed == 0 && orbit.axis_tilt == 0 && orbit.detector_yaw == 0 && orbit.detector_tilt == 0 &&
         orbit.detector_shape == DetectorShape::flat;
}

}  // namespace ctrecon
