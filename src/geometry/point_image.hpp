#pragma once

#include "ctrecon/geometry.hpp"

namespace ctrecon {

/// Returns the column and the row at which a point appears in one view of the geometry, counted from the detector's
/// middle. The beam may be a cone or parallel, and the detector flat or cylindrical.
Eigen::Vector2d offset_of_image(const Geometry& geometry, const View& view, const Eigen::Vector3d& point);

}  // namespace ctrecon
