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

/// Returns e to the power of the value, to within 2 units in the last place. The value is first clamped to -60 to
/// 60, which leaves room to sum and scale the result. Like logarithm(), it can be vectorized.
CTRECON_HOST_DEVICE float exponential(float value) {
  const float x = lesser(greater(value, -60), 60);
#ifdef __CUDA_ARCH__
  return expf(x);
#else
  // The value is split into n log 2 + r, with log 2 in two parts so that r is exact. Adding 1.5 * 2^23 rounds a
  // small float to a whole number.
  constexpr float kRounder = 12582912;
  const float n = (x * 1.44269504F + kRounder) - kRounder;
  const float r = (x - n * 0.693359375F) + n * 2.12194440e-4F;
  const float rest =
      1.0F / 2 + r * (1.0F / 6 + r * (1.0F / 24 + r * (1.0F / 120 + r * (1.0F / 720 + r * (1.0F / 5040)))));
  return (1 + (r + r * r * rest)) * std::bit_cast<float>((static_cast<std::int32_t>(n) + 127) << 23);
#endif
}

}  // namespace ctrecon
