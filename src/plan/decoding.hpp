#pragma once

// What a compressed source costs: any read decodes the whole chunks that it touches. The slices of a volume
// count as its views here.

#include "plan/plan.hpp"

namespace ctrecon {

/// Of every view, once decoded.
Index decoded_bytes(const Job& job, Range rows);

/// How many views of these rows a device keeps decoded at once: the depth of a chunk if the plan allows, and 0 if
/// it allows not one.
Index staged_views(const Job& job, const Plan& plan, Range rows);

/// How many times, on average, the plan decodes each chunk that holds some of `all_rows`.
double decodings(const Job& job, const Plan& plan, Range all_rows);

}  // namespace ctrecon
