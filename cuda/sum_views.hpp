#pragma once

#include <cuda_runtime_api.h>

#include "fdk/view_sums.hpp"

namespace ctrecon::cuda {

/// Enqueues the sums of `count` views. Both arrays must be in the GPU's memory. See Backend::sum_views.
void sum_views(const ViewSums& sums, const SummedView* views, int count, float* values, cudaStream_t stream);

}  // namespace ctrecon::cuda
