#pragma once

#include <string>
#include <vector>

#include "ctrecon/run.hpp"
#include "fdk/pixel.hpp"
#include "geometry/coverage.hpp"

namespace ctrecon {

/// Throws InputError unless the source stays near one plane and the detector near upright.
void check_orbit(const Geometry& geometry, const NoticeCallback& on_notice);

/// The weights under which every line through the field of view counts once.
struct Weighting {
  /// Throws InputError if the views leave too many lines unmeasured.
  Weighting(const Coverage& coverage, Beam beam, const NoticeCallback& on_notice);

  /// The radians that each view stands for: half way to its neighbours on either side, in whatever order they come.
  std::vector<double> arcs;
  /// ViewWeights::angle
  std::vector<double> angles;
  Redundancy redundancy;
  /// Such as "short scan over 205 degrees".
  std::string name;
};

}  // namespace ctrecon
