#include "cpu/sum_views.hpp"

#include <cstring>

namespace ctrecon::cpu {
namespace {

/// The samples of one task, with each coordinate in an array of its own so that the loops over them vectorize.
struct SampleRun {
  static constexpr int kMostSamples = 1024;

  int count = 0;
  alignas(64) float x[kMostSamples];
  alignas(64) float y[kMostSamples];
  alignas(64) float z[kMostSamples];
  alignas(64) float sums[kMostSamples] = {};
};

/// The arguments are copies, so that the compiler knows that no store changes them. Only the loop that fetches the
/// pixels is scalar: two loads of a pair each are faster than four gathers on most processors.
[[gnu::always_inline]] inline void add_view(const ViewSums sums, const float* pixels, const SummedView view,
                                            SampleRun& run) {
  constexpr int kMost = SampleRun::kMostSamples;
  const int count = run.count;
  alignas(64) int offsets[kMost];
  alignas(64) float right[kMost];
  alignas(64) float up[kMost];
  alignas(64) float weights[kMost];
  alignas(64) float lower[2 * kMost];
  alignas(64) float upper[2 * kMost];
  for (int i = 0; i < count; ++i) {
    const PixelSquare square = sums.square_of(view.matrix, {run.x[i], run.y[i], run.z[i]});
    offsets[i] = square.offset;
    right[i] = square.right;
    up[i] = square.up;
    weights[i] = square.weight;
  }
  if (sums.is_weighted()) {
    // Most views of a helix or a stack miss a given patch, and then need neither weights nor pixels.
    if (std::all_of(weights, weights + count, [](float weight) { return weight == 0; })) return;
    for (int i = 0; i < count; ++i) {
      if (weights[i] != 0) weights[i] *= sums.weight_of(view, {run.x[i], run.y[i], run.z[i]});
    }
  }
#pragma GCC unroll 4
  for (Index i = 0; i < count; ++i) {
    const float* const first = pixels + offsets[i];
    std::memcpy(&lower[2 * i], first, 2 * sizeof(float));
    std::memcpy(&upper[2 * i], first + sums.row_stride, 2 * sizeof(float));
  }
  for (Index i = 0; i < count; ++i)
    run.sums[i] += PixelSquare{0, right[i], up[i], weights[i]}.value(&lower[2 * i], &upper[2 * i]);
}

#ifdef __x86_64__
[[gnu::flatten, gnu::target("avx512f,avx512dq,avx512vl,fma")]] void add_view_with_avx512(const ViewSums& sums,
                                                                                         const float* pixels,
                                                                                         const SummedView& view,
                                                                                         SampleRun& run) {
  add_view(sums, pixels, view, run);
}

[[gnu::flatten, gnu::target("avx2,fma")]] void add_view_with_avx2(const ViewSums& sums, const float* pixels,
                                                                  const SummedView& view, SampleRun& run) {
  add_view(sums, pixels, view, run);
}
#endif

[[gnu::flatten]] void add_view_on_this_cpu(const ViewSums& sums, const float* pixels, const SummedView& view,
                                           SampleRun& run) {
#ifdef __x86_64__
  if (__builtin_cpu_supports("avx512vl")) return add_view_with_avx512(sums, pixels, view, run);
  if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma"))
    return add_view_with_avx2(sums, pixels, view, run);
#endif
  add_view(sums, pixels, view, run);
}

}  // namespace

void sum_views(const ViewSums& sums, std::span<const SummedView> views, float* values, int threads) {
  // A task takes a square patch of a plane, whose shadow in one view stays in the cache.
  constexpr Index kPatchSide = 32;
  const Index width = sums.size[0] > 1 ? sums.size[0] : sums.size[1];
  const std::vector<Range> across = cut({0, width}, kPatchSide);
  const std::vector<Range> lines = cut({0, sums.count() / width}, kPatchSide);
#pragma omp parallel for schedule(dynamic) num_threads(threads)
  for (std::size_t patch = 0; patch < across.size() * lines.size(); ++patch) {
    const Range columns = across[patch % across.size()];
    const Range rows = lines[patch / across.size()];
    const auto sample_of = [&](int i) {
      return (rows.begin + i / columns.size()) * width + columns.begin + i % columns.size();
    };
    SampleRun run;
    run.count = static_cast<int>(columns.size() * rows.size());
    for (int i = 0; i < run.count; ++i) {
      const ViewSums::Voxel voxel = sums.voxel_of(sample_of(i));
      run.x[i] = voxel.x;
      run.y[i] = voxel.y;
      run.z[i] = voxel.z;
    }
    for (Index view = 0; view < std::ssize(views); ++view)
      add_view_on_this_cpu(sums, sums.pixels_of(view), views[view], run);
    for (int i = 0; i < run.count; ++i) values[sample_of(i)] = run.sums[i];
  }
}

}  // namespace ctrecon::cpu
