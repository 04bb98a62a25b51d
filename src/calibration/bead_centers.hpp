#pragma once

#include "calibration/bead_lines.hpp"

namespace ctrecon::beads {

/// Refines the centers that find_bead_line() gave for the same `bin`, by fitting a blurred sphere's line integrals
/// to each bead. `aspect` is a pixel's height over its width. Beads at the frame's edge and beads that do not fit
/// are left out, and the result is empty if too few remain.
BeadLine refine_centers(const Frame& frame, const BeadLine& line, Index bin, double aspect);

}  // namespace ctrecon::beads
