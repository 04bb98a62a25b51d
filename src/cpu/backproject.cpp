// FDK's voxel-driven backprojection on the CPU, in blocks of voxels. patch_rows-inl.hpp adds the views if the SIMD
// lanes form a patch in x and y, and pillar-inl.hpp and helix_runs-inl.hpp if they form a run along z.

#include "cpu/backproject.hpp"

#include <omp.h>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/backproject.cpp"
#include <hwy/foreach_target.h>
// foreach_target.h must come first.
#include <hwy/highway.h>

#include "cpu/helix_runs-inl.hpp"
#include "cpu/patch_rows-inl.hpp"
#include "cpu/pillar-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace ctrecon::cpu::HWY_NAMESPACE {
namespace {

/// A block is at most one cache line of voxels wide along x, kBlockLines deep and kPillarVoxels high, so that its
/// sums and the pixels of a group of views stay in the L2 cache.
constexpr Index kLine = 16;

/// A block of voxels. Its `box` counts from the first of `voxels`, and i, j and k count from the box's first voxel.
struct VoxelBlock {
  float x(Index i) const { return static_cast<float>(voxels.first[0] + box.x.begin + i); }
  float y(Index j) const { return static_cast<float>(voxels.first[1] + box.y.begin + j); }
  float z(Index k) const { return static_cast<float>(voxels.first[2] + box.z.begin + k); }
  int length() const { return static_cast<int>(box.z.size()); }
  bool is_wanted(Index i, Index j) const {
    return i < box.x.size() && j < box.y.size() && voxels.mask.contains(x(i), y(j));
  }

  /// Calls `visit(i, j)` for each pillar of voxels along z that lies within the mask.
  HWY_INLINE void for_each_pillar(const auto& visit) const {
    for (Index j = 0; j < box.y.size(); ++j) {
      for (Index i = 0; i < box.x.size(); ++i) {
        if (is_wanted(i, j)) visit(i, j);
      }
    }
  }

  const KernelVoxels& voxels;
  Box box;
};

/// The sums of the views in a block, with SIMD lanes along z.
class PillarSums {
 public:
  HWY_INLINE void compute(const FilteredViews& filtered, const KernelViews& views, const VoxelBlock& block) {
    const int length = block.length();
    for (Index j = 0; j < block.box.y.size(); ++j) {
      for (Index i = 0; i < block.box.x.size(); ++i) std::fill_n(sums_[j][i], length + kLanes, 0.0F);
    }
    const VoxelWeights& weights = block.voxels.weights;
    for (int view = 0; view < views.count && weights.is_helix(); ++view) {
      const HelixView<kPillarVoxels> helical(filtered, views, view, weights, static_cast<int>(block.z(0)), length);
      block.for_each_pillar([&](Index i, Index j)
                                HWY_ATTR { helical.add_to(block.x(i), block.y(j), sums_[j][i]); });
    }
    for (int view = 0; view < views.count && !weights.is_helix(); view += kLanes) {
      const ViewGroup group(filtered, views, view);
      block.for_each_pillar([&](Index i, Index j) HWY_ATTR {
        add_pillar({group, all(block.x(i)), all(block.y(j))}, block.z(0), length, sums_[j][i]);
      });
    }
  }

  /// This many voxels along x have their sums next to each other.
  static constexpr int kAdjacent = 1;
  HWY_INLINE float& at(Index i, Index j, Index k) { return sums_[j][i][k]; }

 private:
  alignas(64) float sums_[kBlockLines][kLine][kPillarVoxels + kRunLength];
};

/// The sums of the views in a block, with a patch of pillars in the SIMD lanes.
class PatchSums {
 public:
  HWY_INLINE void compute(const FilteredViews& filtered, const KernelViews& views, const VoxelBlock& block) {
    Patch patches[kLine * kBlockLines / kLanes];
    std::size_t count = 0;
    for (Index j = 0; j < block.box.y.size(); j += kPatchDepth) {
      for (Index i = 0; i < block.box.x.size(); i += kPatchWidth) {
        const Patch patch = patch_at(block, i, j);
        std::fill_n(patch.sums, Index{patch.length} * kLanes, 0.0F);
        if (!hn::AllTrue(kFloats, hn::Eq(load(patch.present), all(0.0F)))) patches[count++] = patch;
      }
    }
    // A patch's sums stay in the L1 cache while it takes a group of views.
    for (int view = 0; view < views.count; view += kLanes) {
      const ViewGroup group(filtered, views, view);
      for (std::size_t i = 0; i < count; ++i) add_to_patch(group, patches[i]);
    }
  }

  static constexpr int kAdjacent = kPatchWidth;
  HWY_INLINE float& at(std::size_t i, std::size_t j, std::size_t k) {
    return sums_[j / kPatchDepth][i / kPatchWidth][k * kLanes + j % kPatchDepth * kPatchWidth + i % kPatchWidth];
  }

 private:
  /// Returns the patch that begins at pillar (i, j). Lanes past the block's sides repeat the pillars at those
  /// sides.
  HWY_INLINE Patch patch_at(const VoxelBlock& block, Index i, Index j) {
    Patch patch{{}, {}, {}, block.z(0), block.length(), &at(i, j, 0)};
    for (int lane = 0; lane < kLanes; ++lane) {
      const Index own_i = i + lane % kPatchWidth;
      const Index own_j = j + lane / kPatchWidth;
      patch.x[lane] = block.x(std::min(own_i, block.box.x.size() - 1));
      patch.y[lane] = block.y(std::min(own_j, block.box.y.size() - 1));
      patch.present[lane] = block.is_wanted(own_i, own_j) ? 1 : 0;
    }
    return patch;
  }

  // The padding keeps the patches of a line out of each other's cache sets.
  alignas(
      64) float sums_[kBlockLines / kPatchDepth][kLine / kPatchWidth][Index{kPillarVoxels} * kLanes + kRunLength];
};

/// Adds all views to one block.
template <class Sums>
HWY_NOINLINE void add_block(const FilteredViews& filtered, const KernelViews& views, const VoxelBlock& block,
                            Sums& sums) {
  sums.compute(filtered, views, block);
  // Local copies of the block's description tell the compiler that no store to a voxel changes it.
  const KernelVoxels voxels = block.voxels;
  const Box box = block.box;
  const VoxelWeights& weights = voxels.weights;
  // A scan of several stacked circles blends them by height.
  if (weights.is_stack()) {
    block.for_each_pillar([&](Index i, Index j) HWY_ATTR {
      for (Index k = 0; k < block.length(); ++k)
        sums.at(i, j, k) *= weights.blend.share_of(weights.places.at(block.x(i), block.y(j), block.z(k)));
    });
  }
  const Index width = box.x.size();
  const hn::CappedTag<float, Sums::kAdjacent> adjacent;
  for (Index k = 0; k < box.z.size(); ++k) {
    for (Index j = 0; j < box.y.size(); ++j) {
      float* const line =
          voxels.values + (box.z.begin + k) * voxels.plane + (box.y.begin + j) * voxels.line + box.x.begin;
      // The hardware does not prefetch lines that lie a whole slice apart.
      if (k + 2 < box.z.size()) {
        for (const Index i : {Index{0}, width - 1}) __builtin_prefetch(line + 2 * voxels.plane + i, 1, 2);
      }
      if (width == kLine) {
        for (Index i = 0; i < kLine; i += Sums::kAdjacent) {
          hn::StoreU(hn::Add(hn::LoadU(adjacent, line + i), hn::LoadU(adjacent, &sums.at(i, j, k))), adjacent,
                     line + i);
        }
      } else {
        for (Index i = 0; i < width; ++i) line[i] += sums.at(i, j, k);
      }
    }
  }
}

template <class Sums>
void add_blocks(const FilteredViews& filtered, const KernelViews& views, const KernelVoxels& voxels, int threads) {
  // A thread's sums take about 256 KiB, which its call stack may not have.
  const auto sums = std::make_unique_for_overwrite<Sums[]>(threads);
  const std::vector<Range> xs = cut({0, voxels.size[0]}, kLine);
  const std::vector<Range> ys = cut({0, voxels.size[1]}, kBlockLines);
  const std::vector<Range> zs = cut({0, voxels.size[2]}, kPillarVoxels);
  const std::size_t blocks = xs.size() * ys.size() * zs.size();
#pragma omp parallel for schedule(dynamic) num_threads(threads)
  for (std::size_t i = 0; i < blocks; ++i)
    add_block(filtered, views,
              {voxels, {xs[i % xs.size()], ys[i / xs.size() % ys.size()], zs[i / xs.size() / ys.size()]}},
              sums[omp_get_thread_num()]);
}

}  // namespace

void backproject_blocks(const FilteredViews& filtered, const KernelViews& views, const KernelVoxels& voxels,
                        LaneLayout layout, int threads) {
  (layout == LaneLayout::patch ? add_blocks<PatchSums> : add_blocks<PillarSums>)(filtered, views, voxels, threads);
}

}  // namespace ctrecon::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace ctrecon::cpu {

HWY_EXPORT(backproject_blocks);

void backproject(const FilteredViews& filtered, const KernelViews& views, const KernelVoxels& voxels,
                 LaneLayout layout, int threads) {
  HWY_DYNAMIC_DISPATCH(backproject_blocks)(filtered, views, voxels, layout, threads);
}

}  // namespace ctrecon::cpu
#endif
