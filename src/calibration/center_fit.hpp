#pragma once

// Finds the center column of a scan that is no plain circle: a helix, a laminography, a scan with a leaning or
// curved detector, or one that is given as vectors.

#include <vector>

#include "base/stop_token.hpp"
#include "calibration/evidence.hpp"
#include "calibration/view_pairs.hpp"

namespace ctrecon {

/// Returns the bytes that center_from_pairs() takes beside its copy of a scan with so many columns.
Index bytes_to_find_center(const PairedViews& paired, Index columns);

/// `copy` holds the values of the reduction of `paired`. The scan's roll is kept.
Evidence center_from_pairs(const ScanContents& scan, const PairedViews& paired, std::vector<float> copy,
                           const StopToken& stop);

}  // namespace ctrecon
