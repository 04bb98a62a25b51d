#pragma once

#include <cuda_runtime.h>

#include "check.hpp"

/// Lets a kernel refer to a parameter without copying it. Cards before Volta, which CUDA 12 builds for, lack that.
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 700
#define CTRECON_GRID_CONSTANT __grid_constant__
#else
#define CTRECON_GRID_CONSTANT
#endif

namespace ctrecon::cuda {

/// Enqueues a kernel. Unlike <<<>>>, it detects a failure without cudaGetLastError, which on the caller's thread
/// could return an earlier error that the caller has already handled.
template <class... Parameters, class... Arguments>
void launch_with_shared_memory(const char* doing, void (*kernel)(Parameters...), dim3 blocks, dim3 threads,
                               std::size_t shared_bytes, cudaStream_t stream, const Arguments&... arguments) {
  static_assert((sizeof(Parameters) + ...) + 64 <= 4096, "the limit on a kernel's parameters");
  cudaLaunchConfig_t config{};
  config.gridDim = blocks;
  config.blockDim = threads;
  config.dynamicSmemBytes = shared_bytes;
  config.stream = stream;
  check(cudaLaunchKernelEx(&config, kernel, arguments...), doing);
}

template <class Function, class... Arguments>
void launch_kernel(const char* doing, Function kernel, dim3 blocks, dim3 threads, cudaStream_t stream,
                   const Arguments&... arguments) {
  launch_with_shared_memory(doing, kernel, blocks, threads, 0, stream, arguments...);
}

}  // namespace ctrecon::cuda
