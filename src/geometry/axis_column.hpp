#pragma once

// A scan that is given as vectors states no center column and no center row. These functions derive both from the
// vectors. For the geometry of a CircularOrbit, they return that orbit's own values.

#include "ctrecon/geometry.hpp"

namespace ctrecon {

/// Returns the mean over the views of the column that the central ray hits, which is where the rotation axis
/// appears. The central ray meets the axis at a right angle. In a laminography or a parallel beam, it passes
/// through the point of the axis that is nearest to the origin.
double axis_column(const Geometry& geometry);

/// Returns the mean over the views of the row that the central ray hits.
double axis_row(const Geometry& geometry);

}  // namespace ctrecon
