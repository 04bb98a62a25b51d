#pragma once

#include <vector>

#include "ctrecon/geometry.hpp"

namespace ctrecon {

/// What one view adds to the center column and the center row of its scan, in pixels. Scanners record such shifts
/// to make up for the wobble of the stage and the drift of the source.
struct Shift {
  double column = 0;
  double row = 0;

  bool operator==(const Shift&) const = default;
};

/// The list has one shift for each view, or is empty if the scan has no shifts.
using Shifts = std::vector<Shift>;

/// Returns the geometry with each view's detector moved in its own plane, so that the center has that view's shift.
Geometry shifted(const Geometry& geometry, const Shifts& shifts);

/// Adds two lists for the same views. Either may be empty.
Shifts sum_of(Shifts shifts, const Shifts& more);

/// Subtracts the mean from each shift, and returns that mean.
Shift remove_mean(Shifts& shifts);

}  // namespace ctrecon
