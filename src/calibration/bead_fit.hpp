#pragma once

// Fits the scanner's geometry and the place of each bead together, to the centers of the beads' images. This is
// bundle adjustment (Triggs and others, 2000). The beads need not lie exactly on a line; their mean spacing only
// sets the scale.

#include "calibration/bead_start.hpp"
#include "ctrecon/beads.hpp"

namespace ctrecon::beads {

struct BeadFit {
  /// The geometry, its residual and the counts, in the pixels of the cropped and binned frames.
  BeadCalibration found;
  /// The share of the centers' coordinates that were left out as outliers.
  double outliers = 0;
  /// The RMS distance of the beads from even places on a straight line, in mm.
  double unevenness = 0;
};

/// `lines` holds one line for each angle of the guess. Throws InputError if too few beads are seen often enough.
BeadFit fit_geometry(const FirstGuess& guess, double spacing, const std::vector<BeadLine>& lines);

}  // namespace ctrecon::beads
