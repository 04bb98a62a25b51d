#pragma once

#include <cuda_runtime_api.h>

#include "base/box.hpp"
#include "base/rescaling.hpp"
#include "vectors/operations.hpp"

namespace ctrecon::cuda {

/// Adds `region` of a dense array of `from_box` to a dense array of `to_box`. Both are on the current card.
void enqueue_addition(const Box& region, const float* from, const Box& from_box, float* to, const Box& to_box,
                      cudaStream_t stream);

/// Rescales `region` of a dense array of `box`, which is on the current card.
void enqueue_rescaling(const Box& region, Rescaling rescaling, float* values, const Box& box, cudaStream_t stream);

// The next two functions use the default stream of the current context.

void enqueue_update(const vectors::Update& update, Index count);

/// Waits for the result.
double run_reduction(int gpu, const vectors::Reduction& reduction, Index count);

}  // namespace ctrecon::cuda
