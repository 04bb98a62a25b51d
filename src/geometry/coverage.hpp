#pragma once

#include <vector>

#include "geometry/fan.hpp"

namespace ctrecon {

/// Degrees. A gap that stands out is noticed from the first on, and cannot be bridged from the second on.
inline constexpr double kNoticeableGap = 5;
inline constexpr double kWidestBridgedGap = 20;
/// Degrees that FDK needs at the very least.
inline constexpr double kLeastArc = 170;

/// How angles are spread round a circle. All values are radians.
struct Spread {
  explicit Spread(const std::vector<double>& angles);

  /// Whether a gap is more than a sparse scan's even step.
  bool stands_out(double gap, double factor) const;

  /// Of each angle, from the one after the widest gap.
  std::vector<double> offsets;
  /// Half of the gaps on either side of each angle. The widest counts as `typical_gap` in `open_arcs`.
  std::vector<double> closed_arcs;
  std::vector<double> open_arcs;
  double widest_gap = 0;
  double second_gap = 0;
  /// Leaving out the widest, half of the way round lies in gaps no wider than this. Repeated angles do not sway it.
  double typical_gap = 0;
};

/// What part of the circle about z a scan goes round, and how wide it sees.
struct Coverage {
  /// Throws InputError if the axis is not on the detector.
  explicit Coverage(const Geometry& geometry);

  /// Radians: views x step, for even steps.
  double arc() const;
  /// In mm. The wider side of the detector sweeps it in a full circle, and the narrower side in a short scan.
  double field_of_view_radius() const { return is_short ? fan.narrow_radius : fan.wide_radius; }

  Fan fan;
  /// Radians. At angle b the beam runs along (-sin b, cos b).
  std::vector<double> angles;
  Spread spread;
  /// Views that lie apart from an arc which suffices without them. Their arcs are 0.
  Index strays = 0;
  /// The widest gap is left open, in place of being bridged by its neighbours.
  bool is_short = false;
};

}  // namespace ctrecon
