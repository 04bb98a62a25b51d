#pragma once

#include <vector>

#include "geometry/fan.hpp"

namespace ctrecon {

/// These two limits, in degrees, apply to a gap between views that stands out from the scan's angular step. A gap
/// wider than the first is large enough to matter. One wider than the second is too wide to bridge, which means to
/// give its arc to the views on either side.
inline constexpr double kNoticeableGap = 5;
inline constexpr double kWidestBridgedGap = 20;
/// The shortest arc, in degrees, that FDK accepts.
inline constexpr double kLeastArc = 170;

/// Returns the angle of each view about z, in radians from -pi to pi.
std::vector<double> angles_of(const Geometry& geometry);

/// How a scan's view angles are distributed around the circle. All values are in radians.
struct AngleDistribution {
  explicit AngleDistribution(const std::vector<double>& angles);

  /// Returns whether a gap is a hole in the scan, and not just the step of a sparse scan. A hole is more than
  /// `factor` times the typical gap, or at least 135 degrees.
  bool is_hole(double gap, double factor) const;

  /// For each view, its angle from the first view after the widest gap.
  std::vector<double> offsets;
  /// For each view, the arc that it stands for: half of the gap on either side.
  std::vector<double> closed_arcs;
  /// Like `closed_arcs`, but with the widest gap left open, so that it counts only as `typical_gap`.
  std::vector<double> open_arcs;
  double widest_gap = 0;
  /// The second widest gap.
  double second_gap = 0;
  /// The median of the gaps other than the widest, with each gap weighted by its width. Repeated angles have gaps
  /// of 0, and so do not change it.
  double typical_gap = 0;
};

/// The part of the circle about z that a scan's views cover, and the width of its fan.
struct Coverage {
  /// Throws InputError if the rotation axis does not project onto the detector.
  explicit Coverage(const Geometry& geometry);

  /// Returns the scanned arc in radians. For evenly spaced views, it is the number of views times the step.
  double arc() const;
  /// Returns the radius in mm. The wider side of the detector sets it in a full circle, and the narrower side in a
  /// short scan.
  double field_of_view_radius() const { return is_short ? fan.narrow_radius : fan.wide_radius; }
  /// Returns whether the scan is a full circle in which one side of the detector is wider by a pixel or more.
  bool is_half_fan() const { return !is_short && fan.wide - fan.narrow >= fan.pixel; }
  /// Returns whether a view is one of `stray_views`.
  bool is_stray(std::size_t view) const { return stray_views > 0 && spread.closed_arcs[view] == 0; }

  Fan fan;
  /// The angle of each view in radians. At angle b, the beam runs along (-sin b, cos b).
  std::vector<double> angles;
  AngleDistribution spread;
  /// The number of views that lie apart from the scan's main arc, when that arc is long enough without them. Their
  /// arcs in `spread` are 0, so they get no weight.
  Index stray_views = 0;
  /// True for a short scan, whose widest gap is left open instead of being bridged by its neighbours.
  bool is_short = false;
};

}  // namespace ctrecon
