// Backprojection for AVX2. Its permute is slow and reads only one vector, so picking from two vectors would take
// two permutes. A run therefore has only as many voxels along z as fall on the rows that one vector holds: 8 voxels
// at up to one row per voxel, 7 at up to 7/6, 6 at up to 7/5, and so on. A second load, one float further on, gives
// the row above each.

#if defined(CTRECON_CPU_SHORT_RUNS_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef CTRECON_CPU_SHORT_RUNS_INL
#undef CTRECON_CPU_SHORT_RUNS_INL
#else
#define CTRECON_CPU_SHORT_RUNS_INL
#endif

#include <bit>

#include "cpu/view_group-inl.hpp"

#if HWY_TARGET == HWY_AVX2
HWY_BEFORE_NAMESPACE();
namespace ctrecon::cpu::HWY_NAMESPACE {

constexpr int kLanes = static_cast<int>(hn::MaxLanes(kFloats));
/// A tall stack spreads the cost of its setup over many voxels, and reads long stretches of each column.
constexpr int kShortStackVoxels = 256;
constexpr int kShortestRun = 2;
/// The largest fraction that stays below kLanes when kLanes - 1 is added to it, with room for one more rounding.
constexpr float kAlmostOne = 1 - kLanes * 0x1p-23F;

/// Interpolates linearly in a window of kLanes + 1 rows of one detector column.
class RowInterpolation {
 public:
  /// `position` must be at least 0 and below kLanes.
  HWY_INLINE explicit RowInterpolation(Floats position)
      : index_(truncate(position)), fraction_(hn::Sub(position, hn::ConvertTo(kFloats, index_))) {}

  /// `rows(i)` must return a vector of the window's rows from row i upward.
  HWY_INLINE Floats operator()(const auto& rows) const { return blend(pick(rows(0)), pick(rows(1)), fraction_); }

  HWY_INLINE Floats in_column(const float* pixels) const {
    return (*this)([pixels](int i) HWY_ATTR { return load(pixels + i); });
  }

 private:
  HWY_INLINE Floats pick(Floats rows) const {
    // This keeps the load a separate instruction. On Zen 3, a permute that reads memory itself runs at half the
    // speed.
    asm("" : "+x"(rows.raw));
    return hn::TableLookupLanes(rows, hn::IndicesFromVec(kFloats, index_));
  }

  Ints index_;
  Floats fraction_;
};

/// A number for each view of a group.
struct PerView {
  HWY_INLINE void set(Floats vector) { store(vector, values); }
  /// Returns one view's number in every lane.
  HWY_INLINE Floats operator[](int view) const { return all(values[view]); }

  alignas(sizeof(Floats)) float values[kLanes];
};

/// The voxels from (x, y, z) upward, as a group of views sees them. For both the row and the column,
///
///     coordinate(z + k) = coordinate(z) + k slope / (depth(z) depth(z + k))
struct Stack {
  HWY_INLINE Stack(const ViewGroup& group, Floats x, Floats y, float z, int length)
      : group(group),
        z(z),
        length(length),
        column(group.column.at(x, y, all(0.0F))),
        row(group.row.at(x, y, all(0.0F))),
        depth(group.depth.at(x, y, all(0.0F))) {}

  HWY_INLINE static Floats at(const Forms& forms, Floats at_zero, Floats height) {
    return hn::MulAdd(load(forms.per_z), height, at_zero);
  }
  HWY_INLINE Floats slope(const Forms& forms, Floats at_zero) const {
    return hn::MulSub(load(forms.per_z), depth, hn::Mul(load(group.depth.per_z), at_zero));
  }

  const ViewGroup& group;
  float z;
  int length;
  /// The values of the three linear forms at z = 0.
  Floats column, row, depth;
};

/// Returns the most voxels that span at most kLanes - 1 rows and one column in every view, or 0 if even the
/// shortest run spans more. The steps are in pixels per voxel.
HWY_INLINE int longest_run(Floats row_step, Floats column_step) {
  const Floats rows = all(Index{kLanes - 1});
  const Floats step = hn::Max(hn::Abs(row_step), hn::Mul(hn::Abs(column_step), rows));
  for (int voxels = kLanes; voxels >= kShortestRun; --voxels) {
    if (hn::AllTrue(kFloats, hn::Le(hn::Mul(step, all(Index{voxels - 1})), rows))) return voxels;
  }
  return 0;
}

/// Finds the pixel at or below both ends of a run, along which a coordinate goes from `first` to `first + change`.
struct Corner {
  HWY_INLINE Corner(Floats first, Floats change) {
    const Floats drop = hn::Min(change, all(0.0F));
    const Floats lowest = hn::Add(first, drop);
    whole = hn::Floor(lowest);
    start = hn::Sub(hn::Min(hn::Sub(lowest, whole), all(kAlmostOne)), drop);
  }

  Floats whole;
  /// The distance from that pixel to the run's first voxel.
  Floats start;
};

/// The pixels on which a run falls in each view.
struct Window {
  alignas(sizeof(Ints)) std::int32_t offsets[kLanes];
  PerView first_row;
};

// Each of the following samplers serves one Stack. The lanes of `ramp` number the voxels of a run, from 0 up to
// `last`. locate() finds the pixels of the run that starts at z, with one view in each lane. sum() adds up the
// views, with one voxel in each lane.

/// For an upright detector. The column and the depth are constant along the stack, so the two columns are mixed
/// before the permutes.
class UprightSampler {
 public:
  using Run = Window;

  HWY_INLINE UprightSampler(const Stack& stack, Floats ramp, Floats last)
      : stack_(stack), inverse_(hn::Div(all(1.0F), stack.depth)) {
    const ViewGroup& group = stack.group;
    const Floats column = hn::Mul(stack.column, inverse_);
    const Floats whole = hn::Floor(column);
    const Floats fraction = hn::Sub(column, whole);
    const Floats far_share = hn::Min(fraction, hn::Sub(all(1.0F), fraction));
    const Floats near_share = hn::Sub(all(1.0F), far_share);
    const Ints stride = hn::Set(kInts, static_cast<std::int32_t>(group.filtered.column_stride()));
    const auto right_is_near = hn::RebindMask(kInts, hn::Gt(fraction, all(0.5F)));
    near_column_ = hn::Add(group.column_offset(whole), hn::IfThenElseZero(right_is_near, stride));
    hn::StoreU(hn::IfThenElse(right_is_near, hn::Neg(stride), stride), kInts, to_far_column_);
    // The form near_share * (near + far_ratio * far) takes one instruction less than two separate weights.
    far_ratio_.set(hn::Div(far_share, near_share));
    weight_.set(hn::Mul(hn::Mul(hn::Mul(inverse_, inverse_), load(group.present)), near_share));
    const Floats step = hn::Mul(load(group.row.per_z), inverse_);
    rise_ = hn::Mul(step, last);
    PerView steps;
    steps.set(step);
    for (int view = 0; view < kLanes; ++view) rows_[view] = hn::Mul(ramp, steps[view]);
  }

  HWY_INLINE void locate(Floats z, Run& run) const {
    const Corner row(hn::Mul(Stack::at(stack_.group.row, stack_.row, z), inverse_), rise_);
    run.first_row.set(row.start);
    hn::Store(hn::Add(near_column_, stack_.group.texture_row(row.whole)), kInts, run.offsets);
  }

  HWY_INLINE Floats sum(const float* origin, Index /*stride*/, const Run& run) const {
    Floats sum = all(0.0F);
    for (int view = 0; view < kLanes; ++view) {
      const float* const near = origin + run.offsets[view];
      const float* const far = near + to_far_column_[view];
      const auto mixed = [&](int i)
                             HWY_ATTR { return hn::MulAdd(load(far + i), far_ratio_[view], load(near + i)); };
      sum = hn::MulAdd(RowInterpolation(hn::Add(rows_[view], run.first_row[view]))(mixed), weight_[view], sum);
    }
    return sum;
  }

 private:
  const Stack& stack_;
  Floats inverse_, rise_, rows_[kLanes];
  Ints near_column_;
  PerView far_ratio_, weight_;
  std::int32_t to_far_column_[kLanes];
};

/// The window of a run whose detector column changes along z.
struct SlantedWindow : Window {
  /// `row` and `column` are those of the run's first voxel.
  HWY_INLINE void set(const ViewGroup& group, Floats row, Floats rise, Floats column, Floats drift) {
    const Corner low(row, rise);
    const Corner left(column, drift);
    first_row.set(low.start);
    first_column.set(left.start);
    hn::Store(hn::Add(group.column_offset(left.whole), group.texture_row(low.whole)), kInts, offsets);
    const Floats rightmost = hn::Add(left.start, hn::Max(drift, all(0.0F)));
    hn::StoreMaskBits(kFloats, hn::Gt(rightmost, all(1.0F)), &crossings);
  }

  PerView first_column;
  /// One bit for each view, set if the run passes into the next pair of columns there.
  std::uint8_t crossings;
};

/// The positions and weights of a run's voxels in one view. The positions count from the window's corner.
struct Samples {
  Floats row, column, weight;
};

/// Sums the views for a run whose column changes. It first interpolates between the first two columns, as if no run
/// left them. The few runs that do leave them then get a correction for the bend at the second column:
///
///     p(c) = p0 + c (p1 - p0) + max(c - 1, 0) (p0 - 2 p1 + p2)    for 0 <= c <= 2
HWY_INLINE Floats sum_slanted(const float* origin, Index stride, const SlantedWindow& run, const auto& samples_in) {
  Floats sum = all(0.0F);
  for (int view = 0; view < kLanes; ++view) {
    const float* const pixels = origin + run.offsets[view];
    const Samples at = samples_in(view);
    const RowInterpolation rows(at.row);
    sum = hn::MulAdd(blend(rows.in_column(pixels), rows.in_column(pixels + stride), at.column), at.weight, sum);
  }
  for (unsigned views = run.crossings; views != 0; views &= views - 1) {
    const int view = std::countr_zero(views);
    const float* const pixels = origin + run.offsets[view];
    const Samples at = samples_in(view);
    const auto bend = [&](int i) HWY_ATTR {
      return hn::NegMulAdd(all(2.0F), load(pixels + stride + i),
                           hn::Add(load(pixels + i), load(pixels + 2 * stride + i)));
    };
    const Floats past = hn::Max(hn::Sub(at.column, all(1.0F)), all(0.0F));
    sum = hn::MulAdd(RowInterpolation(at.row)(bend), hn::Mul(past, at.weight), sum);
  }
  return sum;
}

/// For a rolled detector. The depth is constant along the stack, so the row and the column are linear in z.
class RolledSampler {
 public:
  using Run = SlantedWindow;

  HWY_INLINE RolledSampler(const Stack& stack, Floats ramp, Floats last)
      : stack_(stack), inverse_(hn::Div(all(1.0F), Stack::at(stack.group.depth, stack.depth, all(stack.z)))) {
    const Floats row_step = hn::Mul(load(stack.group.row.per_z), inverse_);
    const Floats column_step = hn::Mul(load(stack.group.column.per_z), inverse_);
    weight_.set(hn::Mul(hn::Mul(inverse_, inverse_), load(stack.group.present)));
    rise_ = hn::Mul(row_step, last);
    drift_ = hn::Mul(column_step, last);
    PerView row_steps, column_steps;
    row_steps.set(row_step);
    column_steps.set(column_step);
    for (int view = 0; view < kLanes; ++view) {
      rows_[view] = hn::Mul(ramp, row_steps[view]);
      columns_[view] = hn::Mul(ramp, column_steps[view]);
    }
  }

  HWY_INLINE void locate(Floats z, Run& run) const {
    const ViewGroup& group = stack_.group;
    run.set(group, hn::Mul(Stack::at(group.row, stack_.row, z), inverse_), rise_,
            hn::Mul(Stack::at(group.column, stack_.column, z), inverse_), drift_);
  }

  HWY_INLINE Floats sum(const float* origin, Index stride, const Run& run) const {
    return sum_slanted(origin, stride, run, [&](int view) HWY_ATTR {
      return Samples{hn::Add(rows_[view], run.first_row[view]), hn::Add(columns_[view], run.first_column[view]),
                     weight_[view]};
    });
  }

 private:
  const Stack& stack_;
  Floats inverse_, rise_, drift_, rows_[kLanes], columns_[kLanes];
  PerView weight_;
};

/// For a tilted detector, where each voxel has its own depth.
class TiltedSampler {
 public:
  struct Run : SlantedWindow {
    /// A rate is slope / depth.
    PerView depth, row_rate, column_rate;
  };

  HWY_INLINE TiltedSampler(const Stack& stack, Floats ramp, Floats last)
      : stack_(stack),
        ramp_(ramp),
        last_(last),
        row_slope_(stack.slope(stack.group.row, stack.row)),
        column_slope_(stack.slope(stack.group.column, stack.column)) {}

  HWY_INLINE void locate(Floats z, Run& run) const {
    const ViewGroup& group = stack_.group;
    const Floats depth = Stack::at(group.depth, stack_.depth, z);
    const Floats inverse = hn::Div(all(1.0F), depth);
    const Floats row_rate = hn::Mul(row_slope_, inverse);
    const Floats column_rate = hn::Mul(column_slope_, inverse);
    const Floats reach = hn::Div(last_, Stack::at(group.depth, depth, last_));
    run.depth.set(depth);
    run.row_rate.set(row_rate);
    run.column_rate.set(column_rate);
    run.set(group, hn::Mul(Stack::at(group.row, stack_.row, z), inverse), hn::Mul(row_rate, reach),
            hn::Mul(Stack::at(group.column, stack_.column, z), inverse), hn::Mul(column_rate, reach));
  }

  HWY_INLINE Floats sum(const float* origin, Index stride, const Run& run) const {
    const ViewGroup& group = stack_.group;
    return sum_slanted(origin, stride, run, [&](int view) HWY_ATTR {
      // Unused lanes of the group get 0, which puts every voxel at the run's start and gives it no weight.
      const Floats inverse =
          hn::Div(all(group.present[view]), hn::MulAdd(ramp_, all(group.depth.per_z[view]), run.depth[view]));
      const Floats reach = hn::Mul(ramp_, inverse);
      return Samples{
          hn::Min(hn::MulAdd(reach, run.row_rate[view], run.first_row[view]), all(kLanes - 1 + kAlmostOne)),
          hn::MulAdd(reach, run.column_rate[view], run.first_column[view]), hn::Mul(inverse, inverse)};
    });
  }

 private:
  const Stack& stack_;
  Floats ramp_, last_, row_slope_, column_slope_;
};

template <class Sampler>
HWY_INLINE void add_runs(const Stack& stack, int run_voxels, float* sums) {
  // Lanes past a run's end repeat its last voxel, and are dropped.
  const Floats last = all(Index{run_voxels - 1});
  const auto in_run = hn::Le(hn::Iota(kFloats, 0), last);
  const Sampler sampler(stack, hn::Min(hn::Iota(kFloats, 0), last), last);
  // All runs are located first, so that no load of pixels has to wait for its address.
  typename Sampler::Run runs[kShortStackVoxels / kShortestRun];
  int count = 0;
  Floats z = all(stack.z);
  for (int k = 0; k < stack.length; k += run_voxels, z = hn::Add(z, all(Index{run_voxels})))
    sampler.locate(z, runs[count++]);
  const float* const origin = stack.group.filtered.origin();
  const Index stride = stack.group.filtered.column_stride();
  for (int i = 0; i < count; ++i, sums += run_voxels) {
    store(hn::Add(hn::IfThenElseZero(in_run, sampler.sum(origin, stride, runs[i])), load(sums)), sums);
  }
}

/// Adds a stack to `sums`, and may write up to one vector past its end. Returns false if even two voxels span more
/// pixels than a run may, or if the stack lies too near the source.
HWY_INLINE bool add_short_runs(const ViewGroup& group, Floats x, Floats y, float z, int length, float* sums) {
  const Stack stack(group, x, y, z, length);
  const Floats bottom = Stack::at(group.depth, stack.depth, all(z));
  const Floats change = hn::Mul(load(group.depth.per_z), all(Index{length + kLanes}));
  // Rounding can give a detector that is only rolled a trace of a tilt, far below what float32 resolves.
  const bool level = hn::AllTrue(kFloats, hn::Le(hn::Abs(change), hn::Mul(bottom, all(0x1p-25F))));
  const Floats nearest = level ? bottom : hn::Add(bottom, hn::Min(change, all(0.0F)));
  // The last run may reach past the part's end, and so behind the source.
  if (!hn::AllTrue(kFloats, hn::Gt(nearest, all(0.0F)))) return false;
  const Floats inverse = hn::Div(all(1.0F), nearest);
  const auto steepest = [&](const Forms& forms, Floats at_zero) HWY_ATTR {
    return hn::Mul(level ? load(forms.per_z) : hn::Mul(stack.slope(forms, at_zero), inverse), inverse);
  };
  const int run_voxels = longest_run(steepest(group.row, stack.row), steepest(group.column, stack.column));
  if (run_voxels == 0) return false;
  if (group.upright) {
    add_runs<UprightSampler>(stack, run_voxels, sums);
  } else if (level) {
    add_runs<RolledSampler>(stack, run_voxels, sums);
  } else {
    add_runs<TiltedSampler>(stack, run_voxels, sums);
  }
  return true;
}

}  // namespace ctrecon::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
#endif

#endif
