#pragma once

#include <span>
#include <vector>

#include "base/box.hpp"

namespace ctrecon {

/// Describes what stays in place in one detector row while the object turns: either the line integral itself, or
/// its gain. The profile is given by its second differences along the row, in which a smooth object is faint.
struct StripeProfile {
  explicit StripeProfile(Index columns) : curvature(columns), error(columns) {}
  Index columns() const { return std::ssize(curvature); }
  /// Takes stripes of these heights out of the profile.
  void subtract(std::span<const float> heights);

  /// The second difference about each column. It is 0 in the first and the last column.
  std::vector<float> curvature;
  /// The standard error of the curvature, which comes from noise and from the object's moving edges.
  std::vector<float> error;
};

/// Returns the profile of the line integrals. `arcs` is [arc][column], with at least 3 columns and 3 arcs.
StripeProfile offset_profile(std::span<const float> arcs, Index columns);

/// Returns the profile of the gain, which is the rate at which the curvature grows with the line integral.
StripeProfile gain_profile(std::span<const float> arcs, Index columns);

/// Raises the errors of an offset profile near the axis, where a detail of the object can rest on one pixel for
/// most of a short scan. The errors there then include how much the quarters of the scan differ.
void doubt_near_axis(std::span<const float> arcs, double axis_column, StripeProfile& profile);

}  // namespace ctrecon
