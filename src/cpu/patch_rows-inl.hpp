// Adds one view to a patch. The first pass, in patch_columns-inl.hpp, leaves one vector for each detector row. The
// pillars of a patch lie at nearly the same depth, so the voxels of one slice usually fall within one row of each
// other. The second pass therefore interpolates them all from three of those vectors, with no permute and no
// gather.

#if defined(CTRECON_CPU_PATCH_ROWS_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef CTRECON_CPU_PATCH_ROWS_INL
#undef CTRECON_CPU_PATCH_ROWS_INL
#else
#define CTRECON_CPU_PATCH_ROWS_INL
#endif

#include "cpu/patch_columns-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace ctrecon::cpu::HWY_NAMESPACE {

/// A slice's reach is the number of rows that it needs on either side of the row nearest to its center. Gathers are
/// faster than the two passes beyond this reach, and for voxels that are more than this many rows high.
constexpr int kMostReach = 8;
constexpr float kSteepestStep = 24;
/// A patch is summed in pieces of at most this many slices and rows, which keeps a piece in the L1 cache.
constexpr int kPieceSlices = 256;
constexpr int kPieceRows = (kMostStretches - 2) * kStretchRows - 2 * kMostReach;

/// Returns the reach for voxels that fall within `spread` rows of their center.
HWY_INLINE int reach_for(float spread) { return spread <= 0.5F ? 1 : static_cast<int>(std::ceil(spread + 0.5F)); }

/// Interpolates linearly between the vectors that lie up to `reach` before and after `middle`.
HWY_INLINE Floats between_rows(const float* middle, int reach, Floats offset) {
  Floats inner = load(middle);
  Floats value = inner;
  Floats distance = hn::Abs(offset);
  for (Index i = 1; i <= reach; ++i, distance = hn::Sub(distance, all(1.0F))) {
    const Floats outer = toward(offset, load(middle - i * kLanes), load(middle + i * kLanes));
    value = hn::IfThenElse(hn::Gt(distance, all(0.0F)), blend(inner, outer, distance), value);
    inner = outer;
  }
  return value;
}

/// Loads the patch's pixels in the next view into the cache, a few cache lines at a time, while the second pass
/// computes. The patch covers about the same rows there as in the current view.
class Prefetcher {
 public:
  HWY_INLINE Prefetcher(const FilteredViews& filtered, const float* columns, Stretches stretches)
      : columns_(columns),
        odd_offset_(filtered.odd_offset()),
        pair_(std::max(stretches.first_pair, 0) & -kLineFloats),
        end_(std::min(Index{stretches.first_pair + stretches.count * kLanes}, filtered.pairs())) {}

  HWY_INLINE void fetch(Index pairs) {
    for (const Index end = std::min(pair_ + pairs, end_); pair_ < end; pair_ += kLineFloats) {
      for (int half = 0; half < 2 * PatchOutlines::kUsualColumns; ++half)
        __builtin_prefetch(columns_ + half * odd_offset_ + pair_);
    }
  }

 private:
  static constexpr Index kLineFloats = 16;

  const float* columns_;
  Index odd_offset_, pair_, end_;
};

/// Adds the view to `length` slices from height z upward. `next` is the first column to prefetch.
HWY_INLINE void add_piece(const PatchShadow& shadow, const float* next, int reach, float z, int length,
                          float* sums) {
  const auto center_at = [&](Floats height)
                             HWY_ATTR { return hn::MulAdd(height, shadow.center_step, shadow.center_row); };
  const auto texture_row = [&](float height) HWY_ATTR {
    return hn::GetLane(truncate(hn::Add(hn::Round(center_at(all(height))), all(shadow.row_shift))));
  };
  const auto [lowest, highest] = std::minmax({texture_row(z), texture_row(z + static_cast<float>(length - 1))});
  const Stretches stretches(lowest - reach, highest + reach);

  // For each slice, these are the place in `mixed` of the row nearest to the center, and the center's offset from
  // it.
  alignas(sizeof(Ints)) std::int32_t nearest[kPieceSlices];
  alignas(sizeof(Floats)) float center_offsets[kPieceSlices];
  const Floats first_row = all(static_cast<float>(2 * stretches.first_pair) - shadow.row_shift);
  Floats height = hn::Iota(kFloats, z);
  for (int k = 0; k < length; k += kLanes, height = hn::Add(height, all(Index{kLanes}))) {
    const Floats row = center_at(height);
    const Floats whole = hn::Round(row);
    store(hn::Sub(row, whole), center_offsets + k);
    hn::Store(truncate(hn::Mul(hn::Sub(whole, first_row), all(Index{kLanes}))), kInts, nearest + k);
  }

  alignas(64) float mixed[kMostStretches * kStretchRows * kLanes];
  const Floats weight = ColumnMixer(shadow, stretches, mixed).mix();

  const Floats from_center_step = shadow.from_center_step();
  const auto add_slices = [&](Index begin, Index end, const auto& interpolate) HWY_ATTR {
    Floats from_center = shadow.from_center(z + static_cast<float>(begin));
#pragma GCC unroll 4
    for (Index k = begin; k < end; ++k) {
      const Floats value = interpolate(mixed + nearest[k], hn::Add(from_center, all(center_offsets[k])));
      store(hn::MulAdd(value, weight, load(sums + k * kLanes)), sums + k * kLanes);
      from_center = hn::Add(from_center, from_center_step);
    }
  };
  // The reach grows with the distance from the source's plane, so each chunk of slices has its own.
  constexpr int kChunk = 32;
  const auto pairs_per_chunk = static_cast<Index>(std::abs(hn::GetLane(shadow.center_step)) * kChunk / 2) + 1;
  Prefetcher prefetcher(shadow.filtered, next, stretches);
  for (int begin = 0; begin < length; begin += kChunk) {
    const int end = std::min(begin + kChunk, length);
    prefetcher.fetch(pairs_per_chunk);
    int own_reach = 1;
    if (reach > 1) {
      const Floats spreads = hn::Max(hn::Abs(shadow.from_center(z + static_cast<float>(begin))),
                                     hn::Abs(shadow.from_center(z + static_cast<float>(end - 1))));
      own_reach = std::min(reach, reach_for(hn::GetLane(hn::MaxOfLanes(kFloats, spreads))));
    }
    if (own_reach == 1) {
      add_slices(begin, end, [](const float* middle, Floats offset) HWY_ATTR {
        return between_three(load(middle - kLanes), load(middle), load(middle + kLanes), offset);
      });
    } else {
      add_slices(begin, end, [own_reach](const float* middle, Floats offset) HWY_ATTR {
        return between_rows(middle, own_reach, offset);
      });
    }
  }
}

/// Returns the view's value at each voxel of a slice. It uses gathers, and interpolates on the same lattice as the
/// two passes.
HWY_INLINE Floats gathered(const PatchShadow& shadow, float z) {
  const auto in_row = [&](Floats row) HWY_ATTR {
    const Floats column = shadow.column_at(row);
    const Floats left = hn::Floor(column);
    return gather_in_row(shadow.filtered, shadow.pixels, shadow.offset_of(left), hn::Sub(column, left),
                         hn::Add(row, all(shadow.row_shift)));
  };
  const Floats row = shadow.row_at(all(z));
  const Floats below = hn::Floor(row);
  return blend(in_row(below), in_row(hn::Add(below, all(1.0F))), hn::Sub(row, below));
}

/// Adds a group of views to a patch.
inline HWY_NOINLINE void add_to_patch(const ViewGroup& group, const Patch& patch) {
  const PatchOutlines outlines(group, patch);
  for (int view = 0; view < kLanes; ++view) {
    const int begin = outlines.begin[view];
    const int end = outlines.end[view];
    if (begin >= end) continue;
    const PatchShadow shadow(group, outlines, view, patch);
    const float spread = outlines.spread.values[view];
    const float step = std::abs(outlines.center_step.values[view]);
    if (end - begin > 1 && spread <= kMostReach - 0.5F && step <= kSteepestStep) {
      const float* const next = group.filtered.origin() + outlines.first_column[std::min(view + 1, kLanes - 1)];
      const int at_once = step * kPieceSlices <= kPieceRows ? kPieceSlices : static_cast<int>(kPieceRows / step);
      for (int k = begin; k < end; k += at_once) {
        add_piece(shadow, next, reach_for(spread), patch.z + static_cast<float>(k), std::min(at_once, end - k),
                  patch.sums + Index{k} * kLanes);
      }
    } else {
      for (int k = begin; k < end; ++k) {
        float* const sums = patch.sums + Index{k} * kLanes;
        store(hn::MulAdd(gathered(shadow, patch.z + static_cast<float>(k)), shadow.weight, load(sums)), sums);
      }
    }
  }
}

}  // namespace ctrecon::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
