// A vector holds a run of voxels along z. In one view they fall on two or three detector columns and on fewer than
// two vectors' worth of rows, so plain loads and a permute take the place of gathers. What differs from view to
// view is worked out first, with the views in the lanes.

#include "cpu/backproject.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/backproject.cpp"
#include <hwy/foreach_target.h>
// foreach_target.h must come first.
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace ctrecon::cpu::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;
using FloatTag = hn::CappedTag<float, kRunLength>;
using IntTag = hn::RebindToSigned<FloatTag>;
using Floats = hn::Vec<FloatTag>;
using Ints = hn::Vec<IntTag>;
constexpr FloatTag kFloats;
constexpr IntTag kInts;

/// Runs above each other that are summed together.
constexpr int kStackRuns = 8;
/// Rows a voxel. Below it, a run's rows fit in two vectors wherever it starts within a row, with room for rounding.
constexpr float kSteepestStep = 1.9F;
/// Holds a stack's rows in one view: under two vectors a run, and one at either end for alignment.
constexpr int kStackRows = (2 * kStackRuns + 2) * kRunLength;
static_assert(kStackRows <= kCpuTailFloats);

HWY_INLINE int lanes() { return static_cast<int>(hn::Lanes(kFloats)); }
HWY_INLINE Floats all(float value) { return hn::Set(kFloats, value); }
HWY_INLINE Floats all(Index value) { return all(static_cast<float>(value)); }
HWY_INLINE Floats load(const float* values) { return hn::LoadU(kFloats, values); }
HWY_INLINE void store(Floats vector, float* values) { hn::StoreU(vector, kFloats, values); }
HWY_INLINE Floats blend(Floats from, Floats to, Floats fraction) {
  return hn::MulAdd(hn::Sub(to, from), fraction, from);
}

/// Lane `index` of the two vectors end to end.
HWY_INLINE Floats pick(Floats low, Floats high, Ints index) {
#if HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX3
  return Floats{_mm512_permutex2var_ps(low.raw, index.raw, high.raw)};
#else
  const auto within = hn::IndicesFromVec(kFloats, hn::And(index, hn::Set(kInts, lanes() - 1)));
  return hn::IfThenElse(hn::RebindMask(kFloats, hn::Lt(index, hn::Set(kInts, lanes()))),
                        hn::TableLookupLanes(low, within), hn::TableLookupLanes(high, within));
#endif
}

/// Highway's conversion takes four more instructions to saturate, which small values do not need.
HWY_INLINE Ints truncate(Floats small) {
#if HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX3
  return Ints{_mm512_maskz_cvttps_epi32(0xFFFF, small.raw)};
#elif HWY_TARGET == HWY_AVX2
  return Ints{_mm256_cvttps_epi32(small.raw)};
#else
  return hn::ConvertTo(kInts, small);
#endif
}

/// Linear interpolation in the two vectors end to end.
HWY_INLINE Floats sample(Floats low, Floats high, Floats position) {
  const Ints index = truncate(position);
  return blend(pick(low, high, index), pick(low, high, hn::Add(index, hn::Set(kInts, 1))),
               hn::Sub(position, hn::ConvertTo(kFloats, index)));
}

/// One row of a group's matrices, a view a lane.
struct Forms {
  HWY_INLINE Floats at(Floats x, Floats y, Floats z) const {
    return hn::MulAdd(load(per_z), z, hn::MulAdd(load(per_x), x, hn::MulAdd(load(per_y), y, load(constant))));
  }

  void set(int lane, const float (&form)[4]) {
    per_x[lane] = form[0];
    per_y[lane] = form[1];
    per_z[lane] = form[2];
    constant[lane] = form[3];
  }

  alignas(64) float per_x[kRunLength], per_y[kRunLength], per_z[kRunLength], constant[kRunLength];
};

/// As many views as a vector has lanes.
class ViewGroup {
 public:
  ViewGroup(const FilteredViews& filtered, const KernelViews& views, int first)
      : filtered_(filtered), count_(std::min(lanes(), views.count - first)), row_shift_(views.row_shift) {
    for (int i = 0; i < lanes(); ++i) {
      // Spare lanes repeat the first view, and count for nothing.
      const int view = first + (i < count_ ? i : 0);
      const ViewMatrix<float>& matrix = views.matrices[view];
      column_.set(i, matrix.column);
      row_.set(i, matrix.row);
      depth_.set(i, matrix.depth);
      column_shift_[i] = views.column_shift[view];
      view_offset_[i] = static_cast<std::int32_t>(view * filtered.view_stride());
      present_[i] = i < count_ ? 1 : 0;
      upright_ = upright_ && matrix.column[2] == 0 && matrix.depth[2] == 0;
    }
  }

  /// Adds to `sums`, in whole vectors, for the `length` voxels from (x, y, z) up. They are at most kStackRuns runs.
  HWY_INLINE void add_stack(Floats x, Floats y, float z, int length, float* sums) const {
    if (upright_ && length > 1 && add_upright(x, y, z, static_cast<int>(ceil_div(length, lanes())), sums)) return;
    const auto height = [z](int k) HWY_ATTR { return all(z + static_cast<float>(k)); };
    for (int first = 0; first < length; first += lanes()) {
      const int end = std::min(first + lanes(), length);
      if (!upright_ && end - first > 1 && add_leaning(x, y, height(first), sums + first)) continue;
      for (int k = first; k < end; ++k) sums[k] += sum_at_voxel(x, y, height(k));
    }
  }

 private:
  /// The texture's row for a whole coordinate. Far outside the texture, one among the zeros beside it.
  HWY_INLINE Ints texture_row(Floats row) const {
    return truncate(hn::Clamp(hn::Add(row, all(row_shift_)), all(-kCpuPadRows), all(filtered_.height())));
  }

  /// Likewise, where row 0 of a column is stored.
  HWY_INLINE Ints column_offset(Floats column) const {
    const Floats x = hn::Clamp(hn::Add(column, load(column_shift_)), all(-kCpuPadColumns), all(filtered_.width()));
    const Ints stride = hn::Set(kInts, static_cast<std::int32_t>(filtered_.column_stride()));
    return hn::Add(hn::Mul(truncate(x), stride), hn::Load(kInts, view_offset_));
  }

  /// With an upright detector, the column and the depth are the same all along the stack. So the two columns are
  /// mixed first, by aligned loads, and only that small result is read at odd places: a load across two cache lines
  /// is slow unless both are in the L1 cache.
  HWY_INLINE bool add_upright(Floats x, Floats y, float z, int runs, float* sums) const {
    const Floats inverse = hn::Div(all(1.0F), depth_.at(x, y, all(z)));
    const Floats step = hn::Mul(load(row_.per_z), inverse);
    if (!hn::AllTrue(kFloats, hn::Lt(hn::Abs(step), all(kSteepestStep)))) return false;
    const Floats rise = hn::Mul(step, all(Index{lanes() - 1}));
    alignas(64) float steps[kRunLength], first_rows[kStackRuns][kRunLength];
    alignas(64) std::int32_t starts[kStackRuns][kRunLength], bases[kRunLength];
    store(step, steps);
    for (int run = 0; run < runs; ++run) {
      const Floats first = hn::Mul(row_.at(x, y, all(z + static_cast<float>(run * lanes()))), inverse);
      const Floats whole_row = hn::Floor(hn::Min(first, hn::Add(first, rise)));
      store(hn::Sub(first, whole_row), first_rows[run]);
      hn::Store(texture_row(whole_row), kInts, starts[run]);
    }
    const Ints first_start = hn::Load(kInts, starts[0]);
    const Ints last_start = hn::Load(kInts, starts[runs - 1]);
    const Ints base = hn::And(hn::Min(first_start, last_start), hn::Set(kInts, -lanes()));
    hn::Store(base, kInts, bases);
    const Floats reach =
        hn::Add(hn::ConvertTo(kFloats, hn::Sub(hn::Max(first_start, last_start), base)), hn::Abs(rise));
    // A run starts up to one row past its start, and needs the row after its end.
    const auto rows = static_cast<int>(hn::GetLane(hn::MaxOfLanes(kFloats, reach)) + 3.01F);

    alignas(64) float mixed[kRunLength][kStackRows];
    mix_columns(hn::Mul(column_.at(x, y, all(z)), inverse), hn::Mul(inverse, inverse), base, rows, mixed);
    for (int run = 0; run < runs; ++run, sums += lanes()) {
      Floats sum = load(sums);
      for (int view = 0; view < count_; ++view) {
        const float* const window = &mixed[view][starts[run][view] - bases[view]];
        const Floats positions = hn::MulAdd(hn::Iota(kFloats, 0), all(steps[view]), all(first_rows[run][view]));
        sum = hn::Add(sum, sample(load(window), load(window + lanes()), positions));
      }
      store(sum, sums);
    }
    return true;
  }

  /// Interpolates and weights `rows` rows of each view, from `base` up.
  HWY_INLINE void mix_columns(Floats column, Floats weight, Ints base, int rows, float (*mixed)[kStackRows]) const {
    alignas(64) float left[kRunLength], right[kRunLength];
    alignas(64) std::int32_t offsets[kRunLength];
    const Floats whole_column = hn::Floor(column);
    const Floats right_weight = hn::Mul(weight, hn::Sub(column, whole_column));
    store(hn::Sub(weight, right_weight), left);
    store(right_weight, right);
    hn::Store(hn::Add(column_offset(whole_column), base), kInts, offsets);
    const float* const origin = filtered_.origin();
    const Index stride = filtered_.column_stride();
    for (int view = 0; view < count_; ++view) {
      const float* const pixels = origin + offsets[view];
      const Floats on_left = all(left[view]);
      const Floats on_right = all(right[view]);
      for (int row = 0; row < rows; row += lanes()) {
        store(hn::MulAdd(load(pixels + row), on_left, hn::Mul(load(pixels + stride + row), on_right)),
              &mixed[view][row]);
      }
    }
  }

  /// One run. With a slight roll or tilt, it may cross from one pair of columns to the next.
  HWY_INLINE bool add_leaning(Floats x, Floats y, Floats z, float* sums) const {
    alignas(64) float columns[kRunLength], rows[kRunLength], depths[kRunLength];
    alignas(64) float whole_columns[kRunLength], whole_rows[kRunLength];
    alignas(64) std::int32_t offsets[kRunLength];
    const Floats run = all(Index{lanes() - 1});
    const Floats depth = depth_.at(x, y, z);
    const Floats last_depth = hn::MulAdd(load(depth_.per_z), run, depth);
    const Floats first_inverse = hn::Div(all(1.0F), depth);
    const Floats last_inverse = hn::Div(all(1.0F), last_depth);
    // Whether, in every view, both ends of the run lie less than `span` past a whole pixel. False for NaN.
    const auto start_within = [&](const Forms& forms, float span, float* values, float* starts) HWY_ATTR {
      const Floats value = forms.at(x, y, z);
      const Floats first = hn::Mul(value, first_inverse);
      const Floats last = hn::Mul(hn::MulAdd(load(forms.per_z), run, value), last_inverse);
      const Floats start = hn::Floor(hn::Min(first, last));
      const Floats end = hn::Add(start, all(span));
      store(value, values);
      store(start, starts);
      return hn::AllTrue(kFloats, hn::And(hn::Lt(first, end), hn::Lt(last, end)));
    };
    // Two vectors hold the rows on both sides of any position below this, with room for rounding.
    const float row_span = static_cast<float>(2 * lanes()) - 1.25F;
    // Lanes past the part's end may lie behind the source.
    if (!hn::AllTrue(kFloats, hn::Gt(last_depth, all(0.0F))) || !start_within(column_, 2, columns, whole_columns) ||
        !start_within(row_, row_span, rows, whole_rows)) {
      return false;
    }
    store(depth, depths);
    hn::Store(hn::Add(column_offset(load(whole_columns)), texture_row(load(whole_rows))), kInts, offsets);

    const Floats steps = hn::Iota(kFloats, 0);
    const Index stride = filtered_.column_stride();
    const float* const origin = filtered_.origin();
    Floats sum = load(sums);
    for (int view = 0; view < count_; ++view) {
      const Floats inverse = hn::Div(all(1.0F), hn::MulAdd(steps, all(depth_.per_z[view]), all(depths[view])));
      const Floats column = hn::MulSub(hn::MulAdd(steps, all(column_.per_z[view]), all(columns[view])), inverse,
                                       all(whole_columns[view]));
      const Floats row =
          hn::MulSub(hn::MulAdd(steps, all(row_.per_z[view]), all(rows[view])), inverse, all(whole_rows[view]));
      const auto in_column = [&](Index i) HWY_ATTR {
        const float* const pixels = origin + offsets[view] + i * stride;
        return sample(load(pixels), load(pixels + lanes()), row);
      };
      const Floats past_middle = hn::Sub(column, all(1.0F));
      const Floats outer = hn::IfThenElse(hn::Lt(past_middle, all(0.0F)), in_column(0), in_column(2));
      sum = hn::MulAdd(blend(in_column(1), outer, hn::Abs(past_middle)), hn::Mul(inverse, inverse), sum);
    }
    store(sum, sums);
    return true;
  }

  /// Any geometry, by gathers.
  HWY_INLINE float sum_at_voxel(Floats x, Floats y, Floats z) const {
    const Floats inverse = hn::Div(all(1.0F), depth_.at(x, y, z));
    const Floats column = hn::Mul(column_.at(x, y, z), inverse);
    const Floats row = hn::Mul(row_.at(x, y, z), inverse);
    const Floats whole_column = hn::Floor(column);
    const Floats whole_row = hn::Floor(row);
    const Ints offsets = hn::Add(column_offset(whole_column), texture_row(whole_row));
    const auto in_column = [&](const float* pixels) HWY_ATTR {
      return blend(hn::GatherIndex(kFloats, pixels, offsets), hn::GatherIndex(kFloats, pixels + 1, offsets),
                   hn::Sub(row, whole_row));
    };
    const Floats value =
        blend(in_column(filtered_.origin()), in_column(filtered_.origin() + filtered_.column_stride()),
              hn::Sub(column, whole_column));
    return hn::GetLane(hn::SumOfLanes(kFloats, hn::Mul(value, hn::Mul(hn::Mul(inverse, inverse), load(present_)))));
  }

  Forms column_, row_, depth_;
  alignas(64) float column_shift_[kRunLength], present_[kRunLength];
  alignas(64) std::int32_t view_offset_[kRunLength];
  const FilteredViews& filtered_;
  int count_;
  float row_shift_;
  bool upright_ = true;
};

/// A cache line of voxels along x.
constexpr Index kLine = 16;

/// `block` counts from the first of the voxels. It is at most kLine wide, kBlockLines deep and one stack high, so
/// that its sums and the pixels that it reads from one group of views stay in the L2 cache.
void add_block(const FilteredViews& filtered, const KernelViews& views, const KernelVoxels& voxels,
               const Box& block) {
  alignas(64) float sums[kBlockLines][kLine][kStackRuns * kRunLength];
  const auto length = static_cast<int>(block.z.size());
  for (Index j = 0; j < block.y.size(); ++j) {
    for (Index i = 0; i < block.x.size(); ++i) {
      for (int k = 0; k < length; k += lanes()) store(hn::Zero(kFloats), &sums[j][i][k]);
    }
  }
  const auto z = static_cast<float>(voxels.first[2] + block.z.begin);
  for (int view = 0; view < views.count; view += lanes()) {
    const ViewGroup group(filtered, views, view);
    for (Index j = 0; j < block.y.size(); ++j) {
      for (Index i = 0; i < block.x.size(); ++i) {
        const auto x = static_cast<float>(voxels.first[0] + block.x.begin + i);
        const auto y = static_cast<float>(voxels.first[1] + block.y.begin + j);
        if (voxels.mask.contains(x, y)) group.add_stack(all(x), all(y), z, length, sums[j][i]);
      }
    }
  }
  for (Index j = 0; j < block.y.size(); ++j) {
    for (int k = 0; k < length; ++k) {
      float* const line =
          voxels.values + (block.z.begin + k) * voxels.plane + (block.y.begin + j) * voxels.line + block.x.begin;
      for (Index i = 0; i < block.x.size(); ++i) line[i] += sums[j][i][k];
    }
  }
}

}  // namespace

void backproject_blocks(const FilteredViews& filtered, const KernelViews& views, const KernelVoxels& voxels,
                        int threads) {
  const std::vector<Range> xs = cut({0, voxels.size[0]}, kLine);
  const std::vector<Range> ys = cut({0, voxels.size[1]}, kBlockLines);
  const std::vector<Range> zs = cut({0, voxels.size[2]}, Index{kStackRuns} * lanes());
  const std::size_t blocks = xs.size() * ys.size() * zs.size();
#pragma omp parallel for schedule(dynamic) num_threads(threads)
  for (std::size_t i = 0; i < blocks; ++i) {
    add_block(filtered, views, voxels,
              {xs[i % xs.size()], ys[i / xs.size() % ys.size()], zs[i / xs.size() / ys.size()]});
  }
}

}  // namespace ctrecon::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace ctrecon::cpu {

HWY_EXPORT(backproject_blocks);

void backproject(const FilteredViews& filtered, const KernelViews& views, const KernelVoxels& voxels, int threads) {
  HWY_DYNAMIC_DISPATCH(backproject_blocks)(filtered, views, voxels, threads);
}

}  // namespace ctrecon::cpu
#endif
