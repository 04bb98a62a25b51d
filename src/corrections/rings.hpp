#pragma once

#include <span>

#include "base/stop_token.hpp"
#include "corrections/corrected_source.hpp"

namespace ctrecon {

/// Takes one row of a mean over views, and replaces each value by the part of it that is a ring of up to `width`
/// pixels.
void isolate_rings(std::span<float> row, Index width);

/// Returns the image for Correction::rings, for rings up to `width` pixels wide. It reads only `rows`, and leaves
/// the other rows 0. A row's values do not depend on which other rows are requested.
std::vector<float> find_rings(const CorrectedSource& scan, Range rows, Index width, const StopToken& stop);

}  // namespace ctrecon
