#pragma once

#include "corrections/corrected_source.hpp"

namespace ctrecon {

/// Correction::rings, for rings up to `width` pixels wide. It reads only `rows`, and leaves the others 0. A row's
/// values do not depend on which others are asked for.
std::vector<float> find_rings(const CorrectedSource& scan, Range rows, Index width,
                              const ProgressCallback& may_go_on);

}  // namespace ctrecon
