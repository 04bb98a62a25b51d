#pragma once

// This macro marks the inline functions that both the CPU and the CUDA back end compile.
#ifdef __CUDACC__
#define CTRECON_HOST_DEVICE __host__ __device__ __forceinline__
#else
#define CTRECON_HOST_DEVICE inline
#endif
