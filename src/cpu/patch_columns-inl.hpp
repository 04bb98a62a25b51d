// The first pass of a patch through one view. For each pillar, it mixes the detector columns on either side of the
// pillar's shadow into one column. It transposes the mixed columns, so that a vector holds one row for all pillars.
//
// If the detector is rolled, each row is interpolated at the column where the shadow meets that row. Together with
// the second pass, that is bilinear interpolation on a lattice which is sheared along the shadow.

#if defined(CTRECON_CPU_PATCH_COLUMNS_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef CTRECON_CPU_PATCH_COLUMNS_INL
#undef CTRECON_CPU_PATCH_COLUMNS_INL
#else
#define CTRECON_CPU_PATCH_COLUMNS_INL
#endif

#include <algorithm>
#include <cmath>

#include "cpu/patch_shadow-inl.hpp"
#include "cpu/transpose-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace ctrecon::cpu::HWY_NAMESPACE {

/// The rows are mixed in stretches. A stretch is one vector of even rows and one of odd rows, for each pillar.
constexpr int kStretchRows = 2 * kLanes;
constexpr int kMostStretches = 448 / kStretchRows;

/// Some consecutive stretches.
struct Stretches {
  /// Covers the texture's rows from `lowest` to `highest`, both included.
  HWY_INLINE Stretches(int lowest, int highest)
      // Aligned loads are faster, but are not worth one more stretch if there are only a few.
      : first_pair(lowest >> 1 & (highest - lowest < 4 * kStretchRows ? -1 : -kLanes)),
        count(static_cast<int>(static_cast<unsigned>(highest - 2 * first_pair) / kStretchRows) + 1) {}

  int first_pair, count;
};

/// Returns `before` in the lanes where `offset` is negative, and `after` in the others.
HWY_INLINE Floats toward(Floats offset, Floats before, Floats after) {
#if HWY_TARGET == HWY_AVX2
  return Floats{_mm256_blendv_ps(after.raw, before.raw, offset.raw)};
#else
  return hn::IfThenElse(hn::Lt(offset, all(0.0F)), before, after);
#endif
}

/// Interpolates linearly between three samples that lie at the offsets -1, 0 and 1.
HWY_INLINE Floats between_three(Floats before, Floats middle, Floats after, Floats offset) {
  return blend(in_register(middle), toward(offset, before, after), hn::Abs(offset));
}

/// Writes the mixed columns of some stretches, as [row][pillar].
class ColumnMixer {
 public:
  HWY_INLINE ColumnMixer(const PatchShadow& shadow, Stretches stretches, float* mixed)
      : shadow_(shadow),
        stretches_(stretches),
        mixed_(mixed),
        pixels_(shadow.pixels),
        stride_(shadow.filtered.column_stride()),
        odd_offset_(shadow.filtered.odd_offset()),
        pairs_(shadow.filtered.pairs()) {}

  /// Returns the weight by which each pillar's mixed column must be multiplied.
  HWY_INLINE Floats mix() const {
    // Rounding can give an upright detector a trace of a roll.
    return std::abs(hn::GetLane(shadow_.slope)) < 1e-10F ? mix_upright() : mix_sheared();
  }

 private:
  /// `mix_rows(lane, parity, column)` returns one pillar's even or odd rows. In it, `column(i)` loads those rows
  /// from the column that lies i to the right of `columns[lane]`.
  HWY_INLINE void write_stretch(int stretch, const std::int32_t* columns, const auto& mix_rows) const {
    // A stretch beside the texture is moved to the zeros at its border.
    const float* rows =
        pixels_ + std::clamp(Index{stretches_.first_pair + stretch * kLanes}, Index{-kLanes}, pairs_);
    float* mixed = mixed_ + Index{stretch} * kStretchRows * kLanes;
#pragma GCC unroll 2
    for (int parity = 0; parity < 2; ++parity, rows += odd_offset_, mixed += kLanes) {
      Floats square[kLanes];
      for (int lane = 0; lane < kLanes; ++lane) {
        square[lane] = mix_rows(lane, parity, [&](int i) HWY_ATTR {
          const float* own = rows + i * stride_;
          // This keeps the compiler from forming a pointer for each lane and column, which would not fit in
          // registers.
          asm("" : "+r"(own));
          return load(own + columns[lane]);
        });
      }
      transpose(square);
      for (Index i = 0; i < kLanes; ++i) store(square[i], mixed + 2 * i * kLanes);
    }
  }

  HWY_INLINE Floats mix_upright() const {
    // The form left_share * (left + ratio * right) takes one instruction for each vector, as the second pass
    // applies the first factor. The least share bounds the ratio, and moves a ray by less than float32 resolves.
    const Floats left = hn::Floor(shadow_.column);
    const Floats left_share = hn::Max(hn::Sub(all(1.0F), hn::Sub(shadow_.column, left)), all(0x1p-18F));
    alignas(sizeof(Floats)) float ratios[kLanes];
    alignas(sizeof(Ints)) std::int32_t columns[kLanes];
    store(hn::Div(hn::Sub(all(1.0F), left_share), left_share), ratios);
    hn::Store(shadow_.offset_of(left), kInts, columns);
    for (int i = 0; i < stretches_.count; ++i) {
      write_stretch(i, columns, [&](int lane, int /*parity*/, const auto& column) HWY_ATTR {
        return hn::MulAdd(column(1), all(ratios[lane]), column(0));
      });
    }
    return hn::Mul(shadow_.weight, left_share);
  }

  /// A shadow must drift by less than one column within a stretch. The stretches are taken in segments within which
  /// that still holds, so that each shadow stays between the same three columns.
  HWY_INLINE Floats mix_sheared() const {
    const Floats slope = shadow_.slope;
    const auto longest =
        static_cast<int>(std::min(1 / (std::abs(hn::GetLane(slope)) * kStretchRows), float{kMostStretches}));
    for (int first = 0; first < stretches_.count; first += longest) {
      const int count = std::min(longest, stretches_.count - first);
      const float half = static_cast<float>(count * kLanes);
      const float first_row =
          static_cast<float>(2 * stretches_.first_pair + first * kStretchRows) - shadow_.row_shift;
      const Floats at_half = shadow_.column_at(all(first_row + half));
      const Floats middle = hn::Round(at_half);
      alignas(sizeof(Floats)) float offsets[kLanes];
      alignas(sizeof(Ints)) std::int32_t columns[kLanes];
      store(hn::Sub(at_half, middle), offsets);
      hn::Store(shadow_.offset_of(hn::Sub(middle, all(1.0F))), kInts, columns);
      Floats past_half = hn::MulSub(hn::Iota(kFloats, 0), all(2.0F), all(half));
      for (int i = first; i < first + count; ++i, past_half = hn::Add(past_half, all(Index{kStretchRows}))) {
        write_stretch(i, columns, [&](int lane, int parity, const auto& column) HWY_ATTR {
          const Floats drift = hn::MulAdd(past_half, slope, parity == 0 ? all(0.0F) : slope);
          return between_three(column(0), column(1), column(2), hn::Add(all(offsets[lane]), drift));
        });
      }
    }
    return shadow_.weight;
  }

  const PatchShadow& shadow_;
  Stretches stretches_;
  float* mixed_;
  const float* pixels_;
  Index stride_, odd_offset_, pairs_;
};

}  // namespace ctrecon::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
