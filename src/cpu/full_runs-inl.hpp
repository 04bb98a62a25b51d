// Backprojection in which a SIMD vector holds a run of voxels along z. In one view, a run falls on two or three
// detector columns, and on fewer rows than two vectors hold. Plain loads and a permute can therefore replace
// gathers.

#if defined(CTRECON_CPU_FULL_RUNS_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef CTRECON_CPU_FULL_RUNS_INL
#undef CTRECON_CPU_FULL_RUNS_INL
#else
#define CTRECON_CPU_FULL_RUNS_INL
#endif

#include "cpu/view_group-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace ctrecon::cpu::HWY_NAMESPACE {

/// A stack consists of this many runs above each other, which are summed together.
constexpr int kStackRuns = 8;
/// A limit in detector rows per voxel. Below it, a run's rows fit in two vectors wherever the run starts within a
/// row, with room for rounding.
constexpr float kSteepestStep = 1.9F;
/// This many floats hold a stack's rows in one view: less than two vectors for each run, and one more at either end
/// for alignment.
constexpr int kStackRows = (2 * kStackRuns + 2) * kRunLength;
static_assert(kStackRows <= kCpuTailFloats);

/// Treats the two vectors as one array, and returns the elements that `index` names.
HWY_INLINE Floats pick(Floats low, Floats high, Ints index) {
#if HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX3
  return Floats{_mm512_permutex2var_ps(low.raw, index.raw, high.raw)};
#else
  const auto within = hn::IndicesFromVec(kFloats, hn::And(index, hn::Set(kInts, lanes() - 1)));
  return hn::IfThenElse(hn::RebindMask(kFloats, hn::Lt(index, hn::Set(kInts, lanes()))),
                        hn::TableLookupLanes(low, within), hn::TableLookupLanes(high, within));
#endif
}

/// Treats the two vectors as one array, and interpolates linearly in it.
HWY_INLINE Floats sample(Floats low, Floats high, Floats position) {
  const Ints index = truncate(position);
  return blend(pick(low, high, index), pick(low, high, hn::Add(index, hn::Set(kInts, 1))),
               hn::Sub(position, hn::ConvertTo(kFloats, index)));
}

/// For each view, interpolates between two columns and applies the weight, for `rows` rows from `base` upward.
HWY_INLINE void mix_columns(const ViewGroup& group, Floats column, Floats weight, Ints base, int rows,
                            float (*mixed)[kStackRows]) {
  alignas(64) float left[kRunLength], right[kRunLength];
  alignas(64) std::int32_t offsets[kRunLength];
  const Floats whole_column = hn::Floor(column);
  const Floats right_weight = hn::Mul(weight, hn::Sub(column, whole_column));
  store(hn::Sub(weight, right_weight), left);
  store(right_weight, right);
  hn::Store(hn::Add(group.column_offset(whole_column), base), kInts, offsets);
  const float* const origin = group.filtered.origin();
  const Index stride = group.filtered.column_stride();
  for (int view = 0; view < group.count; ++view) {
    const float* const pixels = origin + offsets[view];
    const Floats on_left = all(left[view]);
    const Floats on_right = all(right[view]);
    for (int row = 0; row < rows; row += lanes()) {
      store(hn::MulAdd(load(pixels + row), on_left, hn::Mul(load(pixels + stride + row), on_right)),
            &mixed[view][row]);
    }
  }
}

/// Adds a stack for an upright detector, or returns false if the voxels are too tall. The column and the depth are
/// then constant along the stack, so the two columns are mixed first, with aligned loads. Only that small result is
/// read unaligned, because a load across two cache lines is slow unless both are in the L1 cache.
HWY_INLINE bool add_upright(const ViewGroup& group, Floats x, Floats y, float z, int runs, float* sums) {
  const Floats inverse = hn::Div(all(1.0F), group.depth.at(x, y, all(z)));
  const Floats step = hn::Mul(load(group.row.per_z), inverse);
  if (!hn::AllTrue(kFloats, hn::Lt(hn::Abs(step), all(kSteepestStep)))) return false;
  const Floats rise = hn::Mul(step, all(Index{lanes() - 1}));
  alignas(64) float steps[kRunLength], first_rows[kStackRuns][kRunLength];
  alignas(64) std::int32_t starts[kStackRuns][kRunLength], bases[kRunLength];
  store(step, steps);
  for (int run = 0; run < runs; ++run) {
    const Floats first = hn::Mul(group.row.at(x, y, all(z + static_cast<float>(run * lanes()))), inverse);
    const Floats whole_row = hn::Floor(hn::Min(first, hn::Add(first, rise)));
    store(hn::Sub(first, whole_row), first_rows[run]);
    hn::Store(group.texture_row(whole_row), kInts, starts[run]);
  }
  const Ints first_start = hn::Load(kInts, starts[0]);
  const Ints last_start = hn::Load(kInts, starts[runs - 1]);
  const Ints base = hn::And(hn::Min(first_start, last_start), hn::Set(kInts, -lanes()));
  hn::Store(base, kInts, bases);
  const Floats reach =
      hn::Add(hn::ConvertTo(kFloats, hn::Sub(hn::Max(first_start, last_start), base)), hn::Abs(rise));
  // A run's first voxel lies up to one row past its entry in `starts`, and its last voxel also needs the next row.
  const auto rows = static_cast<int>(hn::GetLane(hn::MaxOfLanes(kFloats, reach)) + 3.01F);

  alignas(64) float mixed[kRunLength][kStackRows];
  mix_columns(group, hn::Mul(group.column.at(x, y, all(z)), inverse), hn::Mul(inverse, inverse), base, rows, mixed);
  for (int run = 0; run < runs; ++run, sums += lanes()) {
    Floats sum = load(sums);
    for (int view = 0; view < group.count; ++view) {
      const float* const window = &mixed[view][starts[run][view] - bases[view]];
      const Floats positions = hn::MulAdd(hn::Iota(kFloats, 0), all(steps[view]), all(first_rows[run][view]));
      sum = hn::Add(sum, sample(load(window), load(window + lanes()), positions));
    }
    store(sum, sums);
  }
  return true;
}

/// Adds one run for a slightly rolled or tilted detector, where the run may cross from one pair of columns to the
/// next. Returns false if the run covers too many pixels or reaches behind the source.
HWY_INLINE bool add_slanted(const ViewGroup& group, Floats x, Floats y, Floats z, float* sums) {
  alignas(64) float columns[kRunLength], rows[kRunLength], depths[kRunLength];
  alignas(64) float whole_columns[kRunLength], whole_rows[kRunLength];
  alignas(64) std::int32_t offsets[kRunLength];
  const Floats run = all(Index{lanes() - 1});
  const Floats depth = group.depth.at(x, y, z);
  const Floats last_depth = hn::MulAdd(load(group.depth.per_z), run, depth);
  const Floats first_inverse = hn::Div(all(1.0F), depth);
  const Floats last_inverse = hn::Div(all(1.0F), last_depth);
  // Returns whether, in every view, both ends of the run lie less than `span` past a whole pixel. NaN gives false.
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
  // For any position below this, two vectors hold the rows on both sides of it, with room for rounding.
  const float row_span = static_cast<float>(2 * lanes()) - 1.25F;
  // Lanes past the part's end may lie behind the source.
  if (!hn::AllTrue(kFloats, hn::Gt(last_depth, all(0.0F))) ||
      !start_within(group.column, 2, columns, whole_columns) ||
      !start_within(group.row, row_span, rows, whole_rows)) {
    return false;
  }
  store(depth, depths);
  hn::Store(hn::Add(group.column_offset(load(whole_columns)), group.texture_row(load(whole_rows))), kInts, offsets);

  const Floats steps = hn::Iota(kFloats, 0);
  const Index stride = group.filtered.column_stride();
  const float* const origin = group.filtered.origin();
  Floats sum = load(sums);
  for (int view = 0; view < group.count; ++view) {
    const Floats inverse = hn::Div(all(1.0F), hn::MulAdd(steps, all(group.depth.per_z[view]), all(depths[view])));
    const Floats column = hn::MulSub(hn::MulAdd(steps, all(group.column.per_z[view]), all(columns[view])), inverse,
                                     all(whole_columns[view]));
    const Floats row =
        hn::MulSub(hn::MulAdd(steps, all(group.row.per_z[view]), all(rows[view])), inverse, all(whole_rows[view]));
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

}  // namespace ctrecon::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
