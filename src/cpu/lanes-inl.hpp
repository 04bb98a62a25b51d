// The SIMD types and helpers of the CPU's backprojection. Like every -inl.hpp file, this file is compiled once for
// each instruction set.

#if defined(CTRECON_CPU_LANES_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef CTRECON_CPU_LANES_INL
#undef CTRECON_CPU_LANES_INL
#else
#define CTRECON_CPU_LANES_INL
#endif

#include <hwy/highway.h>

#include "fdk/cpu_layout.hpp"

HWY_BEFORE_NAMESPACE();
namespace ctrecon::cpu::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;
using FloatTag = hn::CappedTag<float, kRunLength>;
using IntTag = hn::RebindToSigned<FloatTag>;
using Floats = hn::Vec<FloatTag>;
using Ints = hn::Vec<IntTag>;
constexpr FloatTag kFloats;
constexpr IntTag kInts;

HWY_INLINE int lanes() { return static_cast<int>(hn::Lanes(kFloats)); }
HWY_INLINE Floats all(float value) { return hn::Set(kFloats, value); }
HWY_INLINE Floats all(Index value) { return all(static_cast<float>(value)); }
HWY_INLINE Floats load(const float* values) { return hn::LoadU(kFloats, values); }
HWY_INLINE void store(Floats vector, float* values) { hn::StoreU(vector, kFloats, values); }
HWY_INLINE Floats blend(Floats from, Floats to, Floats fraction) {
  return hn::MulAdd(hn::Sub(to, from), fraction, from);
}

/// Converts to integers, rounding toward zero. Highway's conversion takes four more instructions to saturate, which
/// small values do not need.
HWY_INLINE Ints truncate(Floats small) {
#if HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX3
  return Ints{_mm512_maskz_cvttps_epi32(0xFFFF, small.raw)};
#elif HWY_TARGET == HWY_AVX2
  return Ints{_mm256_cvttps_epi32(small.raw)};
#else
  return hn::ConvertTo(kInts, small);
#endif
}

}  // namespace ctrecon::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
