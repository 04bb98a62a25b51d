#pragma once

#include "vectors/operations.hpp"

// Both functions use the default stream of the current context.

namespace ctrecon::cuda {

void enqueue_update(const vectors::Update& update, Index count);

/// Waits for the result.
double run_reduction(int gpu, const vectors::Reduction& reduction, Index count);

}  // namespace ctrecon::cuda
