#include "cpu/sum_views.hpp"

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

/// The arguments are copies, so that the compiler knows that no store changes them.
[[gnu::always_inline]] inline void add_view(const ViewSums sums, const float* pixels, const SummedView view,
                                            SampleRun& run) {
  const int count = run.count;
  alignas(64) float values[SampleRun::kMostSamples];
#pragma omp simd
  for (int i = 0; i < count; ++i) values[i] = sums.value_in(pixels, view.matrix, {run.x[i], run.y[i], run.z[i]});
  // Most views of a helix or a stack miss a given voxel, and then need no weight.
  for (int i = 0; sums.is_weighted() && i < count; ++i) {
    if (values[i] != 0) values[i] *= sums.weight_of(view, {run.x[i], run.y[i], run.z[i]});
  }
#pragma omp simd
  for (int i = 0; i < count; ++i) run.sums[i] += values[i];
}

#ifdef __x86_64__
[[gnu::flatten, gnu::target("avx2,fma")]] void add_view_with_avx2(const ViewSums& sums, const float* pixels,
                                                                  const SummedView& view, SampleRun& run) {
  add_view(sums, pixels, view, run);
}
#endif

[[gnu::flatten]] void add_view_on_this_cpu(const ViewSums& sums, const float* pixels, const SummedView& view,
                                           SampleRun& run) {
#ifdef __x86_64__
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
