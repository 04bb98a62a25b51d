#pragma once

// Averages a slice along the contours of equal depth below the object's outline.
//
// Noise can hide the edges of nested layers in single voxels, and layers that are denser toward the rim then pass
// for cupping. The mean along a contour has far less noise. It shows that cupping is steepest at the rim and fades
// smoothly, and that a polynomial turns a staircase into a saw instead of a flat line.

#include "calibration/hardening_slices.hpp"

namespace ctrecon::hardening {

/// The sums of squares of a profile over depth, about its mean, and of its slope. Each depth counts by its area.
struct ProfileSquares {
  double values = 0;
  double slopes = 0;
};

/// The profile that a curve leaves, and the profile that it takes away, as shares of the object's mean value.
struct ProfileChange {
  /// Adds a slice's sums. Steps that flat_voxels() finds are left out of the profiles.
  void add(const PowerSlice& slice, const Curve& curve);

  ProfileSquares left;
  ProfileSquares removed;
};

}  // namespace ctrecon::hardening
