#pragma once

#include <Eigen/Geometry>

#include "corrections/corrected_source.hpp"
#include "ctrecon/grid.hpp"

namespace ctrecon {

/// Returns a box in mm, in the grid's own frame, that holds the grid, and all of the object that the rays pass
/// through. An object that overfills the detector is taken to reach up to 2.5 times as far as the field of view.
/// The result depends only on the line integrals, and on no device.
Eigen::AlignedBox3d object_extent(const CorrectedSource& line_integrals, const Geometry& geometry, const Grid& grid,
                                  const StopToken& stop);

}  // namespace ctrecon
