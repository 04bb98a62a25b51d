#pragma once

#include <future>
#include <memory>

#include "ctrecon/array.hpp"

// Stands in for a caller's own CUDA code in the tests and the benchmark, which include no CUDA header.

namespace ctrecon::cuda {

/// Floats from cudaMalloc on a GPU, not initialized.
std::shared_ptr<float> allocate_like_a_caller(int gpu, Index count);

/// Between any two kinds of memory. Returns when the values have arrived.
void copy_like_a_caller(const float* from, float* to, Index count);

/// A cudaStream_t on a GPU that does not wait for the default stream.
std::shared_ptr<void> stream_like_a_caller(int gpu);

/// Enqueues a pause until `released` is ready, or some seconds have passed, and then a copy within a GPU.
void copy_once_released(const std::shared_future<void>& released, const float* from, float* to, Index count,
                        void* stream);

/// The calling thread's current context, or null.
const void* current_context();

}  // namespace ctrecon::cuda
