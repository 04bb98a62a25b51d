#pragma once

// Small functions that take one instruction on a GPU, and no library call on a CPU.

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

CTRECON_HOST_DEVICE float within_0_and_1(float value) {
#ifdef __CUDA_ARCH__
  return __saturatef(value);
#else
  return lesser(greater(value, 0), 1);
#endif
}

/// Within one unit in the last place. Neither the value nor the result may be subnormal.
CTRECON_HOST_DEVICE float reciprocal(float value) {
#ifdef __CUDA_ARCH__
  float result;
  asm("rcp.approx.ftz.f32 %0, %1;" : "=f"(result) : "f"(value));
  return result;
#else
  return 1 / value;
#endif
}

}  // namespace ctrecon
