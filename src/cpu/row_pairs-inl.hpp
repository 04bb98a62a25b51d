// Interpolation between the rows of the filtered views. Of the two rows around any position, one is even and one is
// odd. The views keep the even rows apart from the odd ones, so one permute of a vector of even rows and one of a
// vector of odd rows serve all voxels that fall on twice as many rows as a vector has lanes.

#if defined(CTRECON_CPU_ROW_PAIRS_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef CTRECON_CPU_ROW_PAIRS_INL
#undef CTRECON_CPU_ROW_PAIRS_INL
#else
#define CTRECON_CPU_ROW_PAIRS_INL
#endif

#include "cpu/filtered_views.hpp"
#include "cpu/lanes-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace ctrecon::cpu::HWY_NAMESPACE {

constexpr int kLanes = static_cast<int>(hn::MaxLanes(kFloats));

/// Keeps the compiler from folding the load of a vector into each instruction that uses it.
HWY_INLINE Floats in_register(Floats values) {
#if HWY_TARGET == HWY_AVX2
  asm("" : "+x"(values.raw));
#endif
  return values;
}

/// A position that lies this many pixels beyond the texture's outermost pixels gets only zeros. Interpolation
/// reaches one pixel, and the rest is a margin for rounding.
constexpr float kInterpolationReach = 1.1F;

/// Interpolates linearly in a window of kLanes pairs of rows.
class RowInterpolation {
 public:
  /// A run may span this many pairs, wherever it starts within the window's first pair. That leaves room for
  /// rounding.
  static constexpr float kLongestSpan = kLanes - 1.51F;

  /// `position` counts pairs from the window's first even row. It must be at least 0 and below kLanes - 0.5.
  HWY_INLINE explicit RowInterpolation(Floats position) : odd_(truncate(position)) {
    // Adding 1.5 * 2^23 rounds a small float to a whole number, and leaves that number in the lowest bits.
    constexpr float kRounder = 0x1.8p23F;
    const Floats rounded = hn::Add(position, all(kRounder));
    even_ = hn::BitCast(kInts, rounded);
    const Floats even_row = hn::MulSub(rounded, all(2.0F), all(2 * kRounder));
    odd_share_ = hn::Abs(hn::MulSub(position, all(2.0F), even_row));
  }

  HWY_INLINE Floats operator()(Floats even_rows, Floats odd_rows) const {
    return blend(pick(even_rows, even_), pick(odd_rows, odd_), odd_share_);
  }

  HWY_INLINE Floats in_column(const float* window, Index odd_offset) const {
    return (*this)(load(window), load(window + odd_offset));
  }

 private:
  /// Returns the lanes that the lowest bits of `index` name.
  HWY_INLINE static Floats pick(Floats rows, Ints index) {
#if HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX3
    return Floats{_mm512_maskz_permutexvar_ps(0xFFFF, index.raw, rows.raw)};
#elif HWY_TARGET == HWY_AVX2
    // On Zen 3, a permute that reads memory itself runs at half the speed.
    return Floats{_mm256_permutevar8x32_ps(in_register(rows).raw, index.raw)};
#else
    return hn::TableLookupLanes(rows, hn::IndicesFromVec(kFloats, hn::And(index, hn::Set(kInts, kLanes - 1))));
#endif
  }

  Ints even_, odd_;
  Floats odd_share_;
};

/// Returns the offset of a column's row 0 from the view's origin, for a whole column of the texture. A column far
/// outside is clamped to the zeros at the border.
HWY_INLINE Ints column_offset(const FilteredViews& filtered, Floats column) {
  return hn::Mul(truncate(hn::Clamp(column, all(-kCpuPadColumns), all(filtered.width()))),
                 hn::Set(kInts, static_cast<std::int32_t>(filtered.column_stride())));
}

/// Interpolates along detector rows with gathers. `columns` holds the offsets from `pixels` of the columns to the
/// left of the positions, and `right` their distances from those. `row` is a whole row of the texture.
HWY_INLINE Floats gather_in_row(const FilteredViews& filtered, const float* pixels, Ints columns, Floats right,
                                Floats row) {
  const Ints whole = truncate(hn::Clamp(row, all(-1.0F), all(filtered.height())));
  const Ints to_odd = hn::Set(kInts, static_cast<std::int32_t>(filtered.odd_offset()));
  const Ints offsets = hn::Add(hn::Add(columns, hn::ShiftRight<1>(whole)),
                               hn::And(hn::ShiftRight<31>(hn::ShiftLeft<31>(whole)), to_odd));
  return blend(hn::GatherIndex(kFloats, pixels, offsets),
               hn::GatherIndex(kFloats, pixels + filtered.column_stride(), offsets), right);
}

/// Interpolates bilinearly with gathers, at any positions. `row` + `row_shift` is a row of the texture.
HWY_INLINE Floats gather_bilinear(const FilteredViews& filtered, const float* pixels, Ints columns, Floats right,
                                  Floats row, float row_shift) {
  const Floats below = hn::Floor(row);
  return blend(gather_in_row(filtered, pixels, columns, right, hn::Add(below, all(row_shift))),
               gather_in_row(filtered, pixels, columns, right, hn::Add(below, all(row_shift + 1))),
               hn::Sub(row, below));
}

}  // namespace ctrecon::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
