#pragma once

#include <span>
#include <vector>

#include "corrections/corrected_source.hpp"
#include "corrections/reduction.hpp"

namespace ctrecon {

/// Makes several reduced copies of a scan, and reads each sampled view once for all of them. At most one reduction
/// may have arcs. Every sum is taken in a fixed order, so the copies do not depend on the number of threads.
std::vector<std::vector<float>> sampled_pass(const CorrectedSource& scan, std::span<const Reduction> reductions,
                                             const StopToken& stop);

/// Returns the bytes of those copies.
Index bytes_of_copies(std::span<const Reduction> reductions, Index columns);

}  // namespace ctrecon
