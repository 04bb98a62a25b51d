#pragma once

// The cost of a compressed source, where any read decodes all the chunks that it touches. If the input is a volume,
// its slices count as views here.

#include "plan/plan.hpp"

namespace ctrecon {

/// Returns the size of these rows in all views together, after decoding.
Index decoded_bytes(const Job& job, Range rows);

/// Returns how many views of these rows a device keeps decoded at once. It is a multiple of a chunk's depth if the
/// plan has room for that, and 0 if the plan has no room for even one view.
Index cached_views(const Job& job, const Plan& plan, Range rows);

/// Returns how many times, on average, the plan decodes each chunk that holds some of `all_rows`.
double decodings(const Job& job, const Plan& plan, Range all_rows);

}  // namespace ctrecon
