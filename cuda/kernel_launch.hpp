#pragma once

#include <cuda_runtime.h>

#include "check.hpp"

namespace ctrecon::cuda {

/// Enqueues a kernel. Unlike <<<>>>, it learns of a failure without cudaGetLastError, which on the caller's thread
/// could hold an error that the caller has dealt with.
template <class... Parameters, class... Arguments>
void launch_kernel(const char* doing, void (*kernel)(Parameters...), dim3 blocks, dim3 threads, cudaStream_t stream,
                   const Arguments&... arguments) {
  static_assert((sizeof(Parameters) + ...) + 64 <= 4096, "the limit on a kernel's parameters");
  cudaLaunchConfig_t config{};
  config.gridDim = blocks;
  config.blockDim = threads;
  config.stream = stream;
  check(cudaLaunchKernelEx(&config, kernel, arguments...), doing);
}

}  // namespace ctrecon::cuda
