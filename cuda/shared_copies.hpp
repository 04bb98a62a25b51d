#pragma once

// Copies from global to shared memory, for kernels that load the next view while they work on the current one.

#include <cuda_runtime.h>

namespace ctrecon::cuda {

/// Copies 16 aligned bytes to an address in shared memory. From sm_80 on, the copy is asynchronous.
__device__ __forceinline__ void start_copy(unsigned to, const void* from) {
#if __CUDA_ARCH__ >= 800
  asm volatile("cp.async.cg.shared.global [%0], [%1], 16;" ::"r"(to), "l"(from) : "memory");
#else
  *static_cast<uint4*>(__cvta_shared_to_generic(to)) = *static_cast<const uint4*>(from);
#endif
}

/// Waits for the copies of the whole block.
__device__ __forceinline__ void finish_copies() {
#if __CUDA_ARCH__ >= 800
  asm volatile("cp.async.wait_all;" ::: "memory");
#endif
  __syncthreads();
}

}  // namespace ctrecon::cuda
