// Transposes a square of floats that is held in as many SIMD vectors as a vector has lanes.

#if defined(CTRECON_CPU_TRANSPOSE_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef CTRECON_CPU_TRANSPOSE_INL
#undef CTRECON_CPU_TRANSPOSE_INL
#else
#define CTRECON_CPU_TRANSPOSE_INL
#endif

#include "cpu/lanes-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace ctrecon::cpu::HWY_NAMESPACE {

/// Moves lane j of vector i to lane i of vector j.
template <class Vector, int kSide>
HWY_INLINE void transpose([[maybe_unused]] Vector (&square)[kSide]) {
#if HWY_TARGET != HWY_SCALAR
  const hn::DFromV<Vector> tag;
  // Each step combines the vectors in pairs. It puts one result in the first half of the square, and one in the
  // second.
  const auto combine = [&](auto first, auto second) HWY_ATTR {
    Vector next[kSide];
    for (int i = 0; i < kSide / 2; ++i) {
      next[i] = first(square[2 * i], square[2 * i + 1]);
      next[i + kSide / 2] = second(square[2 * i], square[2 * i + 1]);
    }
    for (int i = 0; i < kSide; ++i) square[i] = next[i];
  };
#if HWY_TARGET == HWY_AVX2
  // AVX2 picks the even or the odd lanes quickly only within each half of a vector.
  for (int step = 0; step < 2; ++step) {
    combine([](Vector a, Vector b) HWY_ATTR { return Vector{_mm256_shuffle_ps(a.raw, b.raw, 0x88)}; },
            [](Vector a, Vector b) HWY_ATTR { return Vector{_mm256_shuffle_ps(a.raw, b.raw, 0xDD)}; });
  }
  combine([&](Vector a, Vector b) HWY_ATTR { return hn::ConcatLowerLower(tag, b, a); },
          [&](Vector a, Vector b) HWY_ATTR { return hn::ConcatUpperUpper(tag, b, a); });
#else
#pragma GCC unroll 4
  for (int step = 1; step < kSide; step *= 2) {
    combine([&](Vector a, Vector b) HWY_ATTR { return hn::ConcatEven(tag, b, a); },
            [&](Vector a, Vector b) HWY_ATTR { return hn::ConcatOdd(tag, b, a); });
  }
#endif
#endif
}

}  // namespace ctrecon::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
