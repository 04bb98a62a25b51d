#pragma once

// The rows that FDK filters, in float64. All geometries are in the frame of the scan's axis.

#include "reference/fdk.hpp"

namespace ctrecon::reference {

/// Returns one whole row of one view.
using Rows = std::function<std::vector<double>(Index view, Index row)>;

/// The arguments of these functions must outlive their results.
Rows rows_of(const Geometry& geometry, const LineIntegrals& line_integrals);

/// Returns the rows of the detector `flat`. Each pixel takes the cubic convolution of the real frame at its ray.
Rows resampled_rows(const Geometry& real, const Geometry& flat, const LineIntegrals& line_integrals);

/// Returns the rows whose ramp filter is the Hilbert transform of the derivative along a helix. `angles` are in
/// radians.
Rows differentiated_rows(const Geometry& flat, const std::vector<double>& angles, Rows rows);

}  // namespace ctrecon::reference
