#pragma once

#include <memory>

#include "ctrecon/array.hpp"

// Stands in for a caller's own CUDA code in the tests and the benchmark, which include no CUDA header.

namespace ctrecon::cuda {

/// Floats from cudaMalloc on a GPU, not initialized.
std::shared_ptr<float> allocate_like_a_caller(int gpu, Index count);

/// Between any two kinds of memory. Returns when the values have arrived.
void copy_like_a_caller(const float* from, float* to, Index count);

/// The calling thread's current context, or null.
const void* current_context();

}  // namespace ctrecon::cuda
