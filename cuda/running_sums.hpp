#pragma once

// How both kernels of the footprint pair interpolate a running sum of n values. A position t runs from 0 to 1 over
// the values, so that a fused multiply-add also clamps it. Element k of the table is the straight line, in t, that
// the sum follows across value k, and element n is the constant total. One load of 8 bytes and one multiply-add
// then give the sum at any position.

#include <cuda_runtime.h>

namespace ctrecon::cuda {

inline constexpr unsigned kWholeWarp = ~0U;

/// Returns the line across value `index` of `count`, given the sum of the values before it.
__device__ __forceinline__ float2 line_across(float sum_before, float value, int index, float count) {
  return {fmaf(-value, static_cast<float>(index), sum_before), value * count};
}

__device__ __forceinline__ float sum_at(float2 line, float t) { return fmaf(line.y, t, line.x); }

/// The bits of the float 2^23, to which a smaller whole number adds itself unchanged.
inline constexpr unsigned kIndexBias = 0x4B000000U;

/// Returns kIndexBias plus the index of the line that holds a position. It avoids the slow conversion to an
/// integer.
__device__ __forceinline__ unsigned biased_index(float t, float count) {
  return __float_as_uint(__fmaf_rd(t, count, 0x1p23F));
}

/// Returns the address of a table in shared memory, less the bias that biased_index() adds. The compiler must not
/// see through the subtraction, as it would repeat it for every load.
__device__ __forceinline__ unsigned biased_address(const float2* table) {
  unsigned address = static_cast<unsigned>(__cvta_generic_to_shared(table)) - kIndexBias * unsigned{sizeof(float2)};
  asm volatile("" : "+r"(address));
  return address;
}

__device__ __forceinline__ const float2* shared_line(unsigned table, unsigned index) {
  return static_cast<const float2*>(__cvta_shared_to_generic(table + index * unsigned{sizeof(float2)}));
}

/// Returns the whole number at or below a position, limited to the range from `least` to `most`.
__device__ __forceinline__ int floor_within(float position, int least, int most) {
  return min(max(__float2int_rd(position), least), most);
}

}  // namespace ctrecon::cuda
