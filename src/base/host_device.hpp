#pragma once

// This macro marks the inline functions that both the CPU and the CUDA back end compile.
#ifdef __CUDACC__
#define CTRECON_HOST_DEVICE __host__ __device__ __forceinline__
#else
#define CTRECON_HOST_DEVICE inline
#endif

// CTRECON_VECTORIZE marks a loop whose iterations are independent, and CTRECON_UNROLL a short loop whose indices
// must be constants for its arrays to stay in registers.
#ifdef __CUDACC__
#define CTRECON_VECTORIZE
#else
#define CTRECON_VECTORIZE _Pragma("omp simd")
#endif
#if defined(__CUDA_ARCH__)
#define CTRECON_UNROLL _Pragma("unroll")
#elif defined(__CUDACC__)
#define CTRECON_UNROLL
#else
#define CTRECON_UNROLL _Pragma("GCC unroll 8")
#endif
