// Adds a group of views to a pillar of voxels along z, for any geometry. It passes over the voxels that fall beside
// the detector, and sums the others in runs, or with gathers if the voxels are too large for runs.

#if defined(CTRECON_CPU_PILLAR_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef CTRECON_CPU_PILLAR_INL
#undef CTRECON_CPU_PILLAR_INL
#else
#define CTRECON_CPU_PILLAR_INL
#endif

#include "cpu/slanted_runs-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace ctrecon::cpu::HWY_NAMESPACE {

/// Returns the sum of a group's views at one voxel. It uses gathers, and so works for any geometry.
HWY_INLINE float sum_at_voxel(const Pillar& pillar, Floats z) {
  const ViewGroup& group = pillar.group;
  const Floats inverse = hn::Div(all(1.0F), group.depth.at(pillar.depth, z));
  const Floats column = hn::Mul(group.column.at(pillar.column, z), inverse);
  const Floats whole_column = hn::Floor(column);
  const Floats value = gather_bilinear(group.filtered, group.filtered.origin(), group.offset_of(whole_column),
                                       hn::Sub(column, whole_column), hn::Mul(group.row.at(pillar.row, z), inverse),
                                       group.row_shift);
  return hn::GetLane(
      hn::SumOfLanes(kFloats, hn::Mul(value, hn::Mul(hn::Mul(inverse, inverse), load(group.present)))));
}

/// Returns whether the `length` voxels from height z upward get only zeros from every view of the group.
HWY_INLINE bool falls_beside(const Pillar& pillar, float z, int length) {
  const ViewGroup& group = pillar.group;
  const Floats ends[]{all(z), all(z + static_cast<float>(length - 1))};
  const auto beside = [&](const Forms& forms, Floats at_zero, Floats shift, Index size) HWY_ATTR {
    const auto past = [&](float edge, int end) HWY_ATTR {
      return hn::MulAdd(hn::Sub(shift, all(edge)), group.depth.at(pillar.depth, ends[end]),
                        forms.at(at_zero, ends[end]));
    };
    const float low = -kInterpolationReach;
    const float high = static_cast<float>(size - 1) + kInterpolationReach;
    return hn::Or(hn::Lt(hn::Max(past(low, 0), past(low, 1)), all(0.0F)),
                  hn::Gt(hn::Min(past(high, 0), past(high, 1)), all(0.0F)));
  };
  return hn::AllTrue(kFloats,
                     hn::Or(beside(group.column, pillar.column, load(group.column_shift), group.filtered.width()),
                            beside(group.row, pillar.row, all(group.row_shift), group.filtered.height())));
}

/// Returns the most voxels that stay within a window's rows and drift by at most one column in every view, or 0 if
/// even two voxels do not. The steps are in pixels per voxel.
HWY_INLINE int longest_run(Floats row_step, Floats column_step) {
  const Floats rows = all(2 * RowInterpolation::kLongestSpan);
  const Floats step = hn::Max(hn::Abs(row_step), hn::Mul(hn::Abs(column_step), rows));
  for (int voxels = kLanes; voxels >= 2; --voxels) {
    if (hn::AllTrue(kFloats, hn::Le(hn::Mul(step, all(Index{voxels - 1})), rows))) return voxels;
  }
  return 0;
}

/// Adds the views to the `length` voxels from height z upward, and may write up to one vector past the end of
/// `sums`. Returns false if even two voxels span more pixels than a run may, or if the pillar lies too near the
/// source.
HWY_INLINE bool add_runs(const Pillar& pillar, float z, int length, float* sums) {
  const ViewGroup& group = pillar.group;
  const Floats bottom = group.depth.at(pillar.depth, all(z));
  const Floats change = hn::Mul(load(group.depth.per_z), all(Index{length + kLanes}));
  // Rounding can give a detector that is only rolled a trace of a tilt, far below what float32 resolves.
  const bool level = hn::AllTrue(kFloats, hn::Le(hn::Abs(change), hn::Mul(bottom, all(0x1p-25F))));
  const Floats nearest = level ? bottom : hn::Add(bottom, hn::Min(change, all(0.0F)));
  // The last run may reach past the part's end, and so behind the source.
  if (!hn::AllTrue(kFloats, hn::Gt(nearest, all(0.0F)))) return false;
  const Floats inverse = hn::Div(all(1.0F), nearest);
  const auto steepest = [&](const Forms& forms, Floats at_zero) HWY_ATTR {
    return hn::Mul(level ? load(forms.per_z) : hn::Mul(pillar.slope(forms, at_zero), inverse), inverse);
  };
  const int voxels = longest_run(steepest(group.row, pillar.row), steepest(group.column, pillar.column));
  if (voxels == 0) return false;
  for (int first = 0; first < length; first += Runs::kMost * voxels) {
    const Runs runs{z + static_cast<float>(first), sums + first,
                    std::min((length - first + voxels - 1) / voxels, Runs::kMost), voxels};
    if (level) {
      add_slanted_runs(group, RolledSampler(pillar, inverse, runs), runs);
    } else {
      add_slanted_runs(group, TiltedSampler(pillar, runs), runs);
    }
  }
  return true;
}

/// Adds the views to the `length` voxels from height z upward. It may write up to one vector past the end of
/// `sums`.
HWY_INLINE void add_pillar(const Pillar& pillar, float z, int length, float* sums) {
  if (falls_beside(pillar, z, length)) return;
  while (length > kLanes && falls_beside(pillar, z + static_cast<float>(length - kLanes), kLanes)) length -= kLanes;
  while (length > kLanes && falls_beside(pillar, z, kLanes)) {
    z += kLanes;
    sums += kLanes;
    length -= kLanes;
  }
  if (length > 1 && add_runs(pillar, z, length, sums)) return;
  for (int k = 0; k < length; ++k) sums[k] += sum_at_voxel(pillar, all(z + static_cast<float>(k)));
}

}  // namespace ctrecon::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
