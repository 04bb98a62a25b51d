// FDK's voxel-driven backprojection on the CPU, in blocks of voxels. Wherever neighbouring voxels along z fall
// close together on the detector, plain loads and permutes replace gathers. short_runs-inl.hpp does that for AVX2,
// and full_runs-inl.hpp for the other instruction sets.

#include "cpu/backproject.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/backproject.cpp"
#include <hwy/foreach_target.h>
// foreach_target.h must come first.
#include <hwy/highway.h>

#include "cpu/full_runs-inl.hpp"
#include "cpu/helix_runs-inl.hpp"
#include "cpu/short_runs-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace ctrecon::cpu::HWY_NAMESPACE {
namespace {

/// Returns the sum of a group's views at one voxel. It uses gathers, and so works for any geometry.
HWY_INLINE float sum_at_voxel(const ViewGroup& group, Floats x, Floats y, Floats z) {
  const Floats inverse = hn::Div(all(1.0F), group.depth.at(x, y, z));
  const Floats column = hn::Mul(group.column.at(x, y, z), inverse);
  const Floats row = hn::Mul(group.row.at(x, y, z), inverse);
  const Floats whole_column = hn::Floor(column);
  const Floats whole_row = hn::Floor(row);
  const Ints offsets = hn::Add(group.column_offset(whole_column), group.texture_row(whole_row));
  const Floats value = gather_bilinear(group.filtered.origin(), group.filtered.column_stride(), offsets,
                                       hn::Sub(column, whole_column), hn::Sub(row, whole_row));
  return hn::GetLane(
      hn::SumOfLanes(kFloats, hn::Mul(value, hn::Mul(hn::Mul(inverse, inverse), load(group.present)))));
}

// A stack is a column of at most stack_voxels() voxels along z that are summed together. add_stack() adds a group's
// views to `sums` for the `length` voxels from (x, y, z) upward. It may also write up to one vector past their end.
#if HWY_TARGET == HWY_AVX2

constexpr int kMostStackVoxels = kShortStackVoxels;
HWY_INLINE int stack_voxels() { return kShortStackVoxels; }

HWY_INLINE void add_stack(const ViewGroup& group, Floats x, Floats y, float z, int length, float* sums) {
  if (length > 1 && add_short_runs(group, x, y, z, length, sums)) return;
  for (int k = 0; k < length; ++k) sums[k] += sum_at_voxel(group, x, y, all(z + static_cast<float>(k)));
}

#else

constexpr int kMostStackVoxels = kStackRuns * kRunLength;
HWY_INLINE int stack_voxels() { return kStackRuns * lanes(); }

HWY_INLINE void add_stack(const ViewGroup& group, Floats x, Floats y, float z, int length, float* sums) {
  const auto runs = static_cast<int>(ceil_div(length, lanes()));
  if (group.upright && length > 1 && add_upright(group, x, y, z, runs, sums)) return;
  const auto height = [z](int k) HWY_ATTR { return all(z + static_cast<float>(k)); };
  for (int first = 0; first < length; first += lanes()) {
    const int end = std::min(first + lanes(), length);
    if (!group.upright && end - first > 1 && add_slanted(group, x, y, height(first), sums + first)) continue;
    for (int k = first; k < end; ++k) sums[k] += sum_at_voxel(group, x, y, height(k));
  }
}

#endif

/// A block is one cache line of voxels wide along x.
constexpr Index kLine = 16;
/// A block has this many lines along y. There are fewer if stacks are tall, because the block's sums lie on the
/// thread's call stack.
constexpr Index kLines = kBlockLines * 128 / std::max<Index>(kMostStackVoxels, 128);

/// Adds all views to one block, whose indices count from the first of `voxels`. The block is at most kLine wide,
/// kLines deep and one stack high, so that its sums and the pixels of one group of views stay in the L2 cache.
void add_block(const FilteredViews& filtered, const KernelViews& views, const KernelVoxels& voxels,
               const Box& block) {
  alignas(64) float sums[kLines][kLine][kMostStackVoxels + kRunLength];
  const auto length = static_cast<int>(block.z.size());
  for (Index j = 0; j < block.y.size(); ++j) {
    for (Index i = 0; i < block.x.size(); ++i) {
      for (int k = 0; k < length + lanes(); k += lanes()) store(hn::Zero(kFloats), &sums[j][i][k]);
    }
  }
  const auto z = static_cast<float>(voxels.first[2] + block.z.begin);
  const auto for_each_stack = [&](auto add) HWY_ATTR {
    for (Index j = 0; j < block.y.size(); ++j) {
      for (Index i = 0; i < block.x.size(); ++i) {
        const auto x = static_cast<float>(voxels.first[0] + block.x.begin + i);
        const auto y = static_cast<float>(voxels.first[1] + block.y.begin + j);
        if (voxels.mask.contains(x, y)) add(x, y, sums[j][i]);
      }
    }
  };
  const VoxelWeights& weights = voxels.weights;
  for (int view = 0; view < views.count && weights.is_helix(); ++view) {
    const HelixView<kMostStackVoxels> helical(filtered, views, view, weights, static_cast<int>(z), length);
    for_each_stack([&](float x, float y, float* stack) HWY_ATTR { helical.add_to(x, y, stack); });
  }
  for (int view = 0; view < views.count && !weights.is_helix(); view += lanes()) {
    const ViewGroup group(filtered, views, view);
    for_each_stack([&](float x, float y, float* stack)
                       HWY_ATTR { add_stack(group, all(x), all(y), z, length, stack); });
  }
  if (weights.is_stack()) {
    for_each_stack([&](float x, float y, float* stack) HWY_ATTR {
      for (int k = 0; k < length; ++k)
        stack[k] *= weights.blend.share_of(weights.places.at(x, y, z + static_cast<float>(k)));
    });
  }
  for (Index j = 0; j < block.y.size(); ++j) {
    for (int k = 0; k < length; ++k) {
      float* const line =
          voxels.values + (block.z.begin + k) * voxels.plane + (block.y.begin + j) * voxels.line + block.x.begin;
      // The hardware does not prefetch lines that lie a whole slice apart.
      if (j + 1 < block.y.size()) {
        for (const Index i : {Index{0}, block.x.size() - 1}) __builtin_prefetch(line + voxels.line + i, 1, 2);
      }
      for (Index i = 0; i < block.x.size(); ++i) line[i] += sums[j][i][k];
    }
  }
}

}  // namespace

void backproject_blocks(const FilteredViews& filtered, const KernelViews& views, const KernelVoxels& voxels,
                        int threads) {
  const std::vector<Range> xs = cut({0, voxels.size[0]}, kLine);
  const std::vector<Range> ys = cut({0, voxels.size[1]}, kLines);
  const std::vector<Range> zs = cut({0, voxels.size[2]}, stack_voxels());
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
