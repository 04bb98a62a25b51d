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

/// Linear interpolation in the two vectors end to end.
HWY_INLINE Floats sample(Floats low, Floats high, Floats position) {
  const Ints index = hn::ConvertTo(kInts, position);
  return blend(pick(low, high, index), pick(low, high, hn::Add(index, hn::Set(kInts, 1))),
               hn::Sub(position, hn::ConvertTo(kFloats, index)));
}

/// One row of every view's matrix, a view a lane.
struct Forms {
  HWY_INLINE Floats at(int view, Floats x, Floats y, Floats z) const {
    return hn::MulAdd(load(&per_z[view]), z,
                      hn::MulAdd(load(&per_x[view]), x, hn::MulAdd(load(&per_y[view]), y, load(&constant[view]))));
  }
  void set(int view, const float (&form)[4]) {
    per_x[view] = form[0];
    per_y[view] = form[1];
    per_z[view] = form[2];
    constant[view] = form[3];
  }

  alignas(64) float per_x[kMaxLayers], per_y[kMaxLayers], per_z[kMaxLayers], constant[kMaxLayers];
};

class RunKernel {
 public:
  RunKernel(const FilteredViews& filtered, const KernelViews& views)
      : filtered_(filtered), count_(views.count), row_shift_(views.row_shift) {
    for (int i = 0; i < kMaxLayers; ++i) {
      // Spare lanes repeat the first view, and count for nothing.
      const int view = i < count_ ? i : 0;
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

  /// Sets `sums`, a vector long, for the `length` voxels from (x, y, z) up.
  HWY_INLINE void sum_run(float x, float y, float z, int length, float* sums) const {
    const bool worth_a_vector = length > 1;
    if (worth_a_vector && (upright_ ? sum_upright(x, y, z, sums) : sum_leaning(x, y, z, sums))) return;
    for (int k = 0; k < length; ++k) sums[k] = sum_voxel(x, y, z + static_cast<float>(k));
  }

 private:
  /// Where the pixel at whole coordinates is stored. Far outside the texture, a place among the zeros beside it.
  HWY_INLINE Ints offset(int view, Floats column, Floats row) const {
    const Floats x =
        hn::Clamp(hn::Add(column, load(&column_shift_[view])), all(-kCpuPadColumns), all(filtered_.width()));
    const Floats y = hn::Clamp(hn::Add(row, all(row_shift_)), all(-kCpuPadRows), all(filtered_.height()));
    const Ints stride = hn::Set(kInts, static_cast<std::int32_t>(filtered_.column_stride()));
    return hn::Add(hn::Add(hn::Mul(hn::ConvertTo(kInts, x), stride), hn::ConvertTo(kInts, y)),
                   hn::LoadU(kInts, &view_offset_[view]));
  }

  /// Whether, in every lane, both ends of a run lie less than `span` past `start`. False for NaN.
  static HWY_INLINE bool within(Floats first, Floats last, Floats start, float span) {
    const Floats end = hn::Add(start, all(span));
    return hn::AllTrue(kFloats, hn::And(hn::Lt(first, end), hn::Lt(last, end)));
  }
  /// Two vectors hold the rows on both sides of any position below this, with room for rounding.
  static HWY_INLINE float row_span() { return static_cast<float>(2 * lanes()) - 1.25F; }

  /// With an upright detector, the column and the depth are the same all along the run.
  HWY_INLINE bool sum_upright(float x, float y, float z, float* sums) const {
    alignas(64) float first_row[kMaxLayers], row_step[kMaxLayers], left[kMaxLayers], right[kMaxLayers];
    alignas(64) std::int32_t offsets[kMaxLayers];
    for (int view = 0; view < count_; view += lanes()) {
      const Floats inverse = hn::Div(all(1.0F), depth_.at(view, all(x), all(y), all(z)));
      const Floats column = hn::Mul(column_.at(view, all(x), all(y), all(z)), inverse);
      const Floats first = hn::Mul(row_.at(view, all(x), all(y), all(z)), inverse);
      const Floats step = hn::Mul(load(&row_.per_z[view]), inverse);
      const Floats last = hn::MulAdd(step, all(Index{lanes() - 1}), first);
      const Floats whole_row = hn::Floor(hn::Min(first, last));
      if (!within(first, last, whole_row, row_span())) return false;
      const Floats whole_column = hn::Floor(column);
      const Floats weight = hn::Mul(inverse, inverse);
      const Floats right_weight = hn::Mul(weight, hn::Sub(column, whole_column));
      store(hn::Sub(first, whole_row), &first_row[view]);
      store(step, &row_step[view]);
      store(hn::Sub(weight, right_weight), &left[view]);
      store(right_weight, &right[view]);
      hn::StoreU(offset(view, whole_column, whole_row), kInts, &offsets[view]);
    }

    const Floats steps = hn::Iota(kFloats, 0);
    const Index stride = filtered_.column_stride();
    const float* const origin = filtered_.origin();
    Floats sum = hn::Zero(kFloats);
    for (int view = 0; view < count_; ++view) {
      const float* const pixels = origin + offsets[view];
      const auto mixed = [&](const float* rows) HWY_ATTR {
        return hn::MulAdd(load(rows), all(left[view]), hn::Mul(load(rows + stride), all(right[view])));
      };
      const Floats rows = hn::MulAdd(steps, all(row_step[view]), all(first_row[view]));
      sum = hn::Add(sum, sample(mixed(pixels), mixed(pixels + lanes()), rows));
    }
    store(sum, sums);
    return true;
  }

  /// With a slight roll or tilt, the run may cross from one pair of columns to the next.
  HWY_INLINE bool sum_leaning(float x, float y, float z, float* sums) const {
    alignas(64) float columns[kMaxLayers], rows[kMaxLayers], depths[kMaxLayers];
    alignas(64) float whole_columns[kMaxLayers], whole_rows[kMaxLayers];
    alignas(64) std::int32_t offsets[kMaxLayers];
    for (int view = 0; view < count_; view += lanes()) {
      const Floats run = all(Index{lanes() - 1});
      const Floats depth = depth_.at(view, all(x), all(y), all(z));
      const Floats last_depth = hn::MulAdd(load(&depth_.per_z[view]), run, depth);
      const Floats inverse = hn::Div(all(1.0F), depth);
      const Floats last_inverse = hn::Div(all(1.0F), last_depth);
      const auto start_within = [&](const Forms& forms, float span, float* values, float* starts) HWY_ATTR {
        const Floats value = forms.at(view, all(x), all(y), all(z));
        const Floats first = hn::Mul(value, inverse);
        const Floats last = hn::Mul(hn::MulAdd(load(&forms.per_z[view]), run, value), last_inverse);
        const Floats start = hn::Floor(hn::Min(first, last));
        store(value, &values[view]);
        store(start, &starts[view]);
        return within(first, last, start, span);
      };
      // Lanes past the part's end may lie behind the source.
      if (!hn::AllTrue(kFloats, hn::Gt(last_depth, all(0.0F))) ||
          !start_within(column_, 2, columns, whole_columns) || !start_within(row_, row_span(), rows, whole_rows)) {
        return false;
      }
      store(depth, &depths[view]);
      hn::StoreU(offset(view, load(&whole_columns[view]), load(&whole_rows[view])), kInts, &offsets[view]);
    }

    const Floats steps = hn::Iota(kFloats, 0);
    const Index stride = filtered_.column_stride();
    const float* const origin = filtered_.origin();
    Floats sum = hn::Zero(kFloats);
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
  float sum_voxel(float x, float y, float z) const {
    Floats sum = hn::Zero(kFloats);
    for (int view = 0; view < count_; view += lanes()) {
      const Floats inverse = hn::Div(all(1.0F), depth_.at(view, all(x), all(y), all(z)));
      const Floats column = hn::Mul(column_.at(view, all(x), all(y), all(z)), inverse);
      const Floats row = hn::Mul(row_.at(view, all(x), all(y), all(z)), inverse);
      const Floats whole_column = hn::Floor(column);
      const Floats whole_row = hn::Floor(row);
      const Ints offsets = offset(view, whole_column, whole_row);
      const auto in_column = [&](const float* pixels) HWY_ATTR {
        return blend(hn::GatherIndex(kFloats, pixels, offsets), hn::GatherIndex(kFloats, pixels + 1, offsets),
                     hn::Sub(row, whole_row));
      };
      const Floats value =
          blend(in_column(filtered_.origin()), in_column(filtered_.origin() + filtered_.column_stride()),
                hn::Sub(column, whole_column));
      sum = hn::MulAdd(value, hn::Mul(hn::Mul(inverse, inverse), load(&present_[view])), sum);
    }
    return hn::GetLane(hn::SumOfLanes(kFloats, sum));
  }

  Forms column_, row_, depth_;
  alignas(64) float column_shift_[kMaxLayers], present_[kMaxLayers];
  alignas(64) std::int32_t view_offset_[kMaxLayers];
  const FilteredViews& filtered_;
  int count_;
  float row_shift_;
  bool upright_ = true;
};

/// A cache line of voxels along x.
constexpr Index kLine = 16;

/// `block` counts from the first of the voxels, and is at most kLine wide.
void add_block(const RunKernel& kernel, const KernelVoxels& voxels, const Box& block) {
  alignas(64) float sums[kLine][kRunLength];
  for (Index z = block.z.begin; z < block.z.end; z += lanes()) {
    const auto length = static_cast<int>(std::min<Index>(lanes(), block.z.end - z));
    for (Index y = block.y.begin; y < block.y.end; ++y) {
      for (Index i = 0; i < block.x.size(); ++i) {
        const auto at_x = static_cast<float>(voxels.first[0] + block.x.begin + i);
        const auto at_y = static_cast<float>(voxels.first[1] + y);
        if (voxels.mask.contains(at_x, at_y)) {
          kernel.sum_run(at_x, at_y, static_cast<float>(voxels.first[2] + z), length, sums[i]);
        } else {
          store(hn::Zero(kFloats), sums[i]);
        }
      }
      for (int k = 0; k < length; ++k) {
        float* const line = voxels.values + (z + k) * voxels.plane + y * voxels.line + block.x.begin;
        for (Index i = 0; i < block.x.size(); ++i) line[i] += sums[i][k];
      }
    }
  }
}

}  // namespace

void backproject_blocks(const FilteredViews& filtered, const KernelViews& views, const KernelVoxels& voxels,
                        int threads) {
  const RunKernel kernel(filtered, views);
  // The pixels that one run of a block reads stay in the L2 cache for the next run.
  const std::vector<Range> xs = cut({0, voxels.size[0]}, kLine);
  const std::vector<Range> ys = cut({0, voxels.size[1]}, kBlockLines);
  const std::vector<Range> zs = cut({0, voxels.size[2]}, 8 * kRunLength);
  const std::size_t blocks = xs.size() * ys.size() * zs.size();
#pragma omp parallel for schedule(dynamic) num_threads(threads)
  for (std::size_t i = 0; i < blocks; ++i) {
    add_block(kernel, voxels, {xs[i % xs.size()], ys[i / xs.size() % ys.size()], zs[i / xs.size() / ys.size()]});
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
