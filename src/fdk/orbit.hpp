#pragma once

#include <string>
#include <vector>

#include "ctrecon/run.hpp"
#include "fdk/pixel.hpp"
#include "geometry/coverage.hpp"

namespace ctrecon {

/// FDK filters along the detector's own rows if they leave the source's path by at most this many degrees. It
/// resamples any other detector.
inline constexpr double kMostSkewAlongRows = 5.001;

/// Tells the user of a roll that is too small for resampling but may show, and warns of a detector that moves so
/// far across the axis that FDK cannot use much of it. The geometry must be in the axis's frame.
void check_detector(const Geometry& filtered, const Fan& fan, const NoticeCallback& on_notice);

/// Warns if the virtual detector `filtered` has lost much of the width of a rolled detector.
void check_resampled_width(const Geometry& real, const Geometry& filtered, const NoticeCallback& on_notice);

/// Warns of a gap between views, in degrees, that its neighbours must bridge. Throws InputError if it is a hole in
/// the scan that is too wide for that.
void check_gap(double width, bool is_hole, const NoticeCallback& on_notice);

/// Chooses the weights under which every line through the field of view counts once.
struct Weighting {
  /// Throws InputError if the views leave too many lines unmeasured, unless `limited_angle` is set.
  Weighting(const Coverage& coverage, Beam beam, bool limited_angle, const NoticeCallback& on_notice);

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
