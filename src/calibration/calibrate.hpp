#pragma once

// The two halves of calibrate(), for a caller that reads the copy in a pass of its own.

#include "corrections/reduction.hpp"
#include "ctrecon/calibration.hpp"

namespace ctrecon {

/// Throws InputError if the scan cannot be calibrated.
Reduction reduction_for_axis(const Scan& scan);

/// `copy` holds the values of reduction_for_axis().
Calibration calibrate_from(const Scan& scan, std::vector<float> copy, const CalibrationOptions& options);

}  // namespace ctrecon
