#pragma once

#include <span>

#include "base/stop_token.hpp"
#include "corrections/corrected_source.hpp"

namespace ctrecon {

/// Turns a row of a mean over views into its rings.
void isolate_rings(std::span<float> row, Index width);

/// Correction::rings, for rings up to `width` pixels wide. It reads only `rows`, and leaves the others 0. A row's
/// values do not depend on which others are asked for.
std::vector<float> find_rings(const CorrectedSource& scan, Range rows, Index width, const StopToken& stop);

}  // namespace ctrecon
