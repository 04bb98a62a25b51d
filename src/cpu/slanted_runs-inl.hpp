// Backprojection for any flat detector, such as a tilted or a strongly rolled one. A SIMD vector holds a run of
// voxels along z, which falls on two or three detector columns. The rows are interpolated in each of those columns
// first, and the columns after that.

#if defined(CTRECON_CPU_SLANTED_RUNS_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef CTRECON_CPU_SLANTED_RUNS_INL
#undef CTRECON_CPU_SLANTED_RUNS_INL
#else
#define CTRECON_CPU_SLANTED_RUNS_INL
#endif

#include <bit>
#include <cstring>

#include "cpu/view_group-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace ctrecon::cpu::HWY_NAMESPACE {

/// A pillar is summed in runs of voxels, each of which falls on one window of RowInterpolation in every view.
struct Runs {
  /// At most this many runs are summed in one go.
  static constexpr int kMost = kPillarVoxels / kLanes;

  /// Returns the number of the voxel in each lane. Lanes past a run's end repeat its last voxel.
  HWY_INLINE Floats ramp() const { return hn::Min(hn::Iota(kFloats, 0), last()); }
  HWY_INLINE Floats last() const { return all(Index{voxels - 1}); }

  /// Adds a vector to the sums of one run, and drops its lanes past the run's end.
  HWY_INLINE void add(int run, Floats values) const {
    float* const own = sums + Index{run} * voxels;
    store(hn::Add(hn::IfThenElseZero(hn::Le(hn::Iota(kFloats, 0), last()), values), load(own)), own);
  }

  /// The height of the first voxel of the first run, and that voxel's sum.
  float z;
  float* sums;
  int count;
  /// The number of voxels in each run.
  int voxels;
};

/// Finds the pixel at or below both ends of a run, along which a coordinate goes from `first` to `first + change`.
struct Corner {
  HWY_INLINE Corner(Floats first, Floats change)
      : whole(hn::Floor(hn::Add(first, hn::Min(change, all(0.0F))))), start(hn::Sub(first, whole)) {}

  Floats whole;
  /// The distance from that pixel to `first`.
  Floats start;
};

/// Lists the views in which a run that starts between two detector columns passes the second of them. Each run is
/// first interpolated between the two columns as if it never left them. The few runs that do leave them then get a
/// correction for the bend at the second column:
///
///     p(c) = p0 + c (p1 - p0) + max(c - 1, 0) (p0 - 2 p1 + p2)    for 0 <= c <= 2
class Crossings {
 public:
  /// Notes the views in which a run crosses. Its column changes by `change` from `left`'s start.
  HWY_INLINE void note(int run, const Corner& left, Floats change) {
    const auto crosses = hn::Gt(hn::Add(left.start, hn::Max(change, all(0.0F))), all(1.0F));
    hn::StoreMaskBits(kFloats, crosses, bits_ + run * kBitsPerRun / 8);
  }

  /// Calls `correct(run, view)` for each crossing among the first `runs`.
  HWY_INLINE void for_each(int runs, const auto& correct) const {
    for (int first = 0; first < runs * kBitsPerRun; first += 64) {
      std::uint64_t word = 0;
      std::memcpy(&word, bits_ + first / 8, sizeof word);
      for (; word != 0; word &= word - 1) {
        const unsigned bit = first + std::countr_zero(word);
        correct(bit / kBitsPerRun, bit % kBitsPerRun);
      }
    }
  }

 private:
  static constexpr int kBitsPerRun = std::max(kLanes, 8);
  std::uint8_t bits_[Runs::kMost * kBitsPerRun / 8 + 8] = {};
};

/// Returns p0 - 2 p1 + p2 for a vector of rows in three neighbouring columns.
HWY_INLINE Floats bend_at(const float* pixels, Index column_stride) {
  return hn::NegMulAdd(all(2.0F), load(pixels + column_stride),
                       hn::Add(load(pixels), load(pixels + 2 * column_stride)));
}

/// The pixels on which a run falls in each view.
struct Window {
  alignas(sizeof(Ints)) std::int32_t offsets[kLanes];
  /// The position of the run's first voxel, from the window's corner.
  PerView first_pair, first_column;
};

/// Where a run's first voxel falls in each view, and how far from there its last voxel falls.
struct Line {
  Floats row, rise, column, drift;
};

/// The positions and weights of a run's voxels in one view. The positions count from the window's corner.
struct Samples {
  Floats pair, column, weight;
};

// Each of the two samplers serves one Pillar. locate() follows the run that starts at z, with one view in each
// lane. samples() follows it in one view, with one voxel in each lane.

/// This sampler serves a rolled detector. The depth is constant along the pillar, so the row and the column are
/// linear in z.
class RolledSampler {
 public:
  using Run = Window;

  HWY_INLINE RolledSampler(const Pillar& pillar, Floats inverse, const Runs& runs)
      : pillar_(pillar), inverse_(inverse) {
    const Floats row_step = hn::Mul(load(pillar.group.row.per_z), inverse);
    const Floats column_step = hn::Mul(load(pillar.group.column.per_z), inverse);
    weight_.set(hn::Mul(hn::Mul(inverse, inverse), load(pillar.group.present)));
    rise_ = hn::Mul(row_step, runs.last());
    drift_ = hn::Mul(column_step, runs.last());
    PerView pair_steps, column_steps;
    pair_steps.set(hn::Mul(row_step, all(0.5F)));
    column_steps.set(column_step);
    for (int view = 0; view < kLanes; ++view) {
      pairs_[view] = hn::Mul(runs.ramp(), pair_steps[view]);
      columns_[view] = hn::Mul(runs.ramp(), column_steps[view]);
    }
  }

  HWY_INLINE Line locate(Floats z, Run& /*run*/) const {
    const ViewGroup& group = pillar_.group;
    return {hn::Mul(group.row.at(pillar_.row, z), inverse_), rise_,
            hn::Mul(group.column.at(pillar_.column, z), inverse_), drift_};
  }

  HWY_INLINE Samples samples(const Run& run, int view) const {
    return {hn::Add(pairs_[view], run.first_pair[view]), hn::Add(columns_[view], run.first_column[view]),
            weight_[view]};
  }

 private:
  const Pillar& pillar_;
  Floats inverse_, rise_, drift_, pairs_[kLanes], columns_[kLanes];
  PerView weight_;
};

/// For a tilted detector, where each voxel has its own depth.
class TiltedSampler {
 public:
  struct Run : Window {
    /// A rate is slope / depth.
    PerView depth, pair_rate, column_rate;
  };

  HWY_INLINE TiltedSampler(const Pillar& pillar, const Runs& runs)
      : pillar_(pillar),
        ramp_(runs.ramp()),
        last_(runs.last()),
        row_slope_(pillar.slope(pillar.group.row, pillar.row)),
        column_slope_(pillar.slope(pillar.group.column, pillar.column)) {}

  HWY_INLINE Line locate(Floats z, Run& run) const {
    const ViewGroup& group = pillar_.group;
    const Floats depth = group.depth.at(pillar_.depth, z);
    const Floats inverse = hn::Div(all(1.0F), depth);
    const Floats row_rate = hn::Mul(row_slope_, inverse);
    const Floats column_rate = hn::Mul(column_slope_, inverse);
    const Floats reach = hn::Div(last_, group.depth.at(depth, last_));
    run.depth.set(depth);
    run.pair_rate.set(hn::Mul(row_rate, all(0.5F)));
    run.column_rate.set(column_rate);
    return {hn::Mul(group.row.at(pillar_.row, z), inverse), hn::Mul(row_rate, reach),
            hn::Mul(group.column.at(pillar_.column, z), inverse), hn::Mul(column_rate, reach)};
  }

  HWY_INLINE Samples samples(const Run& run, int view) const {
    const ViewGroup& group = pillar_.group;
    // Unused lanes of the group get 0, which puts every voxel at the run's start and gives it no weight.
    const Floats inverse =
        hn::Div(all(group.present[view]), hn::MulAdd(ramp_, all(group.depth.per_z[view]), run.depth[view]));
    const Floats reach = hn::Mul(ramp_, inverse);
    return {hn::MulAdd(reach, run.pair_rate[view], run.first_pair[view]),
            hn::MulAdd(reach, run.column_rate[view], run.first_column[view]), hn::Mul(inverse, inverse)};
  }

 private:
  const Pillar& pillar_;
  Floats ramp_, last_, row_slope_, column_slope_;
};

/// Adds the views to the runs, each of which must drift by at most one column.
template <class Sampler>
HWY_INLINE void add_slanted_runs(const ViewGroup& group, const Sampler& sampler, const Runs& runs) {
  // All runs are located first, so that no load of pixels has to wait for its address.
  typename Sampler::Run windows[Runs::kMost];
  Crossings crossings;
  Floats z = all(runs.z);
  for (int run = 0; run < runs.count; ++run, z = hn::Add(z, all(Index{runs.voxels}))) {
    auto& window = windows[run];
    const Line line = sampler.locate(z, window);
    const Corner low(group.pair_of(line.row), hn::Mul(line.rise, all(0.5F)));
    const Corner left(line.column, line.drift);
    window.first_pair.set(low.start);
    window.first_column.set(left.start);
    hn::Store(hn::Add(group.offset_of(left.whole), group.texture_pair(low.whole)), kInts, window.offsets);
    crossings.note(run, left, line.drift);
  }

  const float* const origin = group.filtered.origin();
  const Index stride = group.filtered.column_stride();
  const Index odd = group.filtered.odd_offset();
  for (int run = 0; run < runs.count; ++run) {
    Floats sum = all(0.0F);
    for (int view = 0; view < kLanes; ++view) {
      const float* const pixels = origin + windows[run].offsets[view];
      const Samples at = sampler.samples(windows[run], view);
      const RowInterpolation rows(at.pair);
      sum = hn::MulAdd(blend(rows.in_column(pixels, odd), rows.in_column(pixels + stride, odd), at.column),
                       at.weight, sum);
    }
    runs.add(run, sum);
  }
  crossings.for_each(runs.count, [&](int run, int view) HWY_ATTR {
    const float* const pixels = origin + windows[run].offsets[view];
    const Samples at = sampler.samples(windows[run], view);
    const Floats past = hn::Max(hn::Sub(at.column, all(1.0F)), all(0.0F));
    const Floats bend = RowInterpolation(at.pair)(bend_at(pixels, stride), bend_at(pixels + odd, stride));
    runs.add(run, hn::Mul(bend, hn::Mul(past, at.weight)));
  });
}

}  // namespace ctrecon::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
