#pragma once

#include <span>

#include "fdk/view_sums.hpp"

namespace ctrecon::cpu {

/// See Backend::sum_views.
void sum_views(const ViewSums& sums, std::span<const SummedView> views, float* values, int threads);

}  // namespace ctrecon::cpu
