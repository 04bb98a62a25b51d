#pragma once

#include <cuda_runtime.h>

namespace ctrecon::cuda {

/// Returns the texels (j - 1, k), (j, k), (j, k - 1) and (j - 1, k - 1) with one fetch. `j` and `k` are whole
/// numbers. CUDA C++ has no function for PTX's gather from a layered texture.
__device__ __forceinline__ float4 gather(cudaTextureObject_t texture, float j, float k, int layer) {
  float4 texels;
  asm("tld4.r.a2d.v4.f32.f32 {%0, %1, %2, %3}, [%4, {%5, %6, %7, %7}];"
      : "=f"(texels.x), "=f"(texels.y), "=f"(texels.z), "=f"(texels.w)
      : "l"(texture), "r"(layer), "f"(j), "f"(k));
  return texels;
}

}  // namespace ctrecon::cuda
