#pragma once

// The kernels that interpolate in half precision first find the range of the values that they will read.

#include "base/host_device.hpp"

namespace ctrecon::cuda {

/// The range of magnitudes among the stretches of an image or a volume. Each member starts at 0 and holds the bits
/// of a non-negative float, which compare in the same order as integers.
struct PeakRange {
  /// Returns whether the stretches' peaks lie within a factor of 2^22. Half precision loses digits below 2^-14, the
  /// highest peak is scaled to above 2^10, and a stretch's typical value may be 4 times below its peak.
  CTRECON_HOST_DEVICE bool fits_halves() const { return peak == 0 || peak - ~not_lowest_peak <= 22U << 23; }
  /// Returns the whole part of the highest peak's logarithm to base 2. It is 128 for infinity and NaN.
  CTRECON_HOST_DEVICE int exponent() const { return static_cast<int>(peak >> 23) - kExponentBias; }

  static constexpr int kExponentBias = 127;
  /// The highest peak is scaled to below 2^(this + 1). A cell's coefficients reach at most 9 times the peak, and so
  /// still fit in half precision.
  static constexpr int kScaledExponent = 11;

  unsigned peak;
  /// The complement of the lowest peak, leaving out stretches that are all 0.
  unsigned not_lowest_peak;
};

#ifdef __CUDACC__

__device__ __forceinline__ float power_of_two(int exponent) {
  return __int_as_float((exponent + PeakRange::kExponentBias) << 23);
}

/// Adds the stretch of a block of kThreads to the range. All its threads must call this, each with the bits of the
/// largest magnitude that it has seen.
template <int kThreads>
__device__ __forceinline__ void note_peak(unsigned peak, PeakRange& range) {
  __shared__ unsigned by_warp[kThreads / 32];
  const unsigned thread = threadIdx.y * blockDim.x + threadIdx.x;
  for (int distance = 16; distance > 0; distance /= 2) peak = max(peak, __shfl_xor_sync(~0U, peak, distance));
  if (thread % 32 == 0) by_warp[thread / 32] = peak;
  __syncthreads();
  if (thread != 0) return;
  for (const unsigned other : by_warp) peak = max(peak, other);
  if (peak == 0) return;
  atomicMax(&range.peak, peak);
  atomicMax(&range.not_lowest_peak, ~peak);
}

#endif

}  // namespace ctrecon::cuda
