#pragma once

// Marks the inline mathematics that the CPU and CUDA back ends share.
#ifdef __CUDACC__
#define CTRECON_HOST_DEVICE __host__ __device__ __forceinline__
#else
#define CTRECON_HOST_DEVICE inline
#endif
