#pragma once

#include <string>
#include <vector>

#include "ctrecon/run.hpp"
#include "fdk/pixel.hpp"
#include "geometry/coverage.hpp"

namespace ctrecon {

/// Throws InputError unless the source stays near one plane and the detector is nearly upright, as FDK assumes.
void check_orbit(const Geometry& geometry, const NoticeCallback& on_notice);

/// Chooses the weights under which every line through the field of view counts once.
struct Weighting {
  /// Throws InputError if the views leave too many lines unmeasured.
  Weighting(const Coverage& coverage, Beam beam, const NoticeCallback& on_notice);

  /// For each view, the arc in radians that it stands for. The arc reaches half way to the neighbouring angle on
  /// either side, whatever the order of the views.
  std::vector<double> arcs;
  /// For each view of a cone-beam short scan, its angle in radians from the start of the arc. It is 0 in other
  /// scans.
  std::vector<double> angles;
  Redundancy redundancy;
  /// Describes the weights for the report, such as "short scan over 205 degrees".
  std::string name;
};

}  // namespace ctrecon
