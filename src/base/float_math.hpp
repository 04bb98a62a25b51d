#pragma once

// These functions take few instructions on a GPU, and need no library call on a CPU.

#include <bit>
#include <cstdint>

#include "base/host_device.hpp"

namespace ctrecon {

CTRECON_HOST_DEVICE float lesser(float a, float b) {
#ifdef __CUDA_ARCH__
  return fminf(a, b);
#else
  return a < b ? a : b;
#endif
}

CTRECON_HOST_DEVICE float greater(float a, float b) {
#ifdef __CUDA_ARCH__
  return fmaxf(a, b);
#else
  return a > b ? a : b;
#endif
}

/// Clamps the value to [0, 1].
CTRECON_HOST_DEVICE float clamp_to_unit(float value) {
#ifdef __CUDA_ARCH__
  return __saturatef(value);
#else
  return lesser(greater(value, 0), 1);
#endif
}

/// Returns 1 / value, to within one unit in the last place. Neither the value nor the result may be subnormal.
CTRECON_HOST_DEVICE float reciprocal(float value) {
#ifdef __CUDA_ARCH__
  float result;
  asm("rcp.approx.ftz.f32 %0, %1;" : "=f"(result) : "f"(value));
  return result;
#else
  return 1 / value;
#endif
}

/// Returns the natural logarithm, to within 3 units in the last place. The value must be positive and not
/// subnormal. Unlike std::log, this function lets the compiler vectorize a loop on the CPU.
CTRECON_HOST_DEVICE float logarithm(float value) {
#ifdef __CUDA_ARCH__
  return logf(value);
#else
  // The value is split into m 2^e, with m from sqrt(1/2) to sqrt(2). Then log m = 2 atanh((m - 1) / (m + 1)), which
  // is summed as a series.
  constexpr std::int32_t kRootOfHalf = 0x3f3504f3;
  const std::int32_t shifted = std::bit_cast<std::int32_t>(value) - kRootOfHalf;
  const auto m = std::bit_cast<float>((shifted & 0x7fffff) + kRootOfHalf);
  const float t = (m - 1) / (m + 1);
  const float s = t * t;
  return static_cast<float>(shifted >> 23) * 0.693147181F +
         2 * t * (1 + s * (1.0F / 3 + s * (1.0F / 5 + s * (1.0F / 7 + s * (1.0F / 9)))));
#endif
}

}  // namespace ctrecon
