#pragma once

// The first guess of a scanner's geometry, in closed form. The spacing of the beads' images gives the magnification
// in each view, and its swing over the turn gives the distances.

#include "calibration/bead_lines.hpp"
#include "ctrecon/geometry.hpp"

namespace ctrecon::beads {

struct FirstGuess {
  /// The orbit has the scan's angles, or their negatives if the beads turn the other way.
  CircularOrbit orbit;
  bool is_reversed = false;
  /// The place of bead 0, in mm.
  Eigen::Vector3d origin = Eigen::Vector3d::Zero();
};

/// `lines` holds one line for each of the orbit's angles, and `spacing` is in mm. The beads are renumbered, so that
/// each has one number in all views. Only the orbit's pixels and angles are used. Throws InputError if the line
/// lies on the axis, or does not move as the angles say.
FirstGuess guess_geometry(const CircularOrbit& orbit, double spacing, std::vector<BeadLine>& lines);

/// Throws the InputError for beads that do not move on circles.
[[noreturn]] void refuse_motion_of_beads();

}  // namespace ctrecon::beads
