#include "cpu/sum_views.hpp"

#include <cstring>

namespace ctrecon::cpu {
namespace {

/// The PixelSquare of each sample of a run in one view.
struct RunSquares {
  /// Returns false if no sample takes anything from the view. The first two arguments are copies, so that the
  /// compiler knows that no store changes them.
  [[gnu::always_inline]] bool find(const ViewSums sums, const SummedView view, const SampleRun& run) {
    const int count = run.count;
    for (int i = 0; i < count; ++i) {
      const PixelSquare square = sums.square_of(view.matrix, {run.x[i], run.y[i], run.z[i]});
      offsets[i] = square.offset;
      right[i] = square.right;
      up[i] = square.up;
      weights[i] = square.weight;
    }
    if (!sums.is_weighted()) return true;
    // Most views of a helix or a stack miss a given run, and then need neither weights nor pixels.
    if (std::all_of(weights, weights + count, [](float weight) { return weight == 0; })) return false;
    for (int i = 0; i < count; ++i) {
      if (weights[i] != 0) weights[i] *= sums.weight_of(view, {run.x[i], run.y[i], run.z[i]});
    }
    return true;
  }

  PixelSquare operator[](Index i) const { return {offsets[i], right[i], up[i], weights[i]}; }

  alignas(64) int offsets[SampleRun::kMostSamples];
  alignas(64) float right[SampleRun::kMostSamples];
  alignas(64) float up[SampleRun::kMostSamples];
  alignas(64) float weights[SampleRun::kMostSamples];
};

/// Only the loop that fetches the pixels is scalar: two loads of a pair each are faster than four gathers on most
/// processors.
[[gnu::always_inline]] inline void add_view(const ViewSums& sums, const float* pixels, const SummedView& view,
                                            SampleRun& run) {
  RunSquares squares;
  if (!squares.find(sums, view, run)) return;
  const int count = run.count;
  const int row_stride = sums.row_stride;
  alignas(64) float lower[2 * SampleRun::kMostSamples];
  alignas(64) float upper[2 * SampleRun::kMostSamples];
#pragma GCC unroll 4
  for (Index i = 0; i < count; ++i) {
    const float* const first = pixels + squares.offsets[i];
    std::memcpy(&lower[2 * i], first, 2 * sizeof(float));
    std::memcpy(&upper[2 * i], first + row_stride, 2 * sizeof(float));
  }
  for (Index i = 0; i < count; ++i) run.values[i] += squares[i].value(&lower[2 * i], &upper[2 * i]);
}

#ifdef __x86_64__
[[gnu::flatten, gnu::target("avx512f,avx512dq,avx512vl,fma")]] void run_with_avx512(const auto& function) {
  function();
}

[[gnu::flatten, gnu::target("avx2,fma")]] void run_with_avx2_and_fma(const auto& function) { function(); }
#endif

/// Calls a function with all its calls inlined, in the variant for this CPU's widest vectors.
[[gnu::flatten]] void run_on_this_cpu(const auto& function) {
#ifdef __x86_64__
  if (__builtin_cpu_supports("avx512vl")) return run_with_avx512(function);
  if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma")) return run_with_avx2_and_fma(function);
#endif
  function();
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
    for (int i = 0; i < columns.size() * rows.size(); ++i) run.add(sums.voxel_of(sample_of(i)), 0);
    for (Index view = 0; view < std::ssize(views); ++view)
      run_on_this_cpu([&] { add_view(sums, sums.pixels_of(view), views[view], run); });
    for (int i = 0; i < run.count; ++i) values[sample_of(i)] = run.values[i];
  }
}

void spread_samples(const ViewSums& sums, const SampleRun& run, const SummedView& view, float* pixels) {
  run_on_this_cpu([&] {
    RunSquares squares;
    if (!squares.find(sums, view, run)) return;
    for (int i = 0; i < run.count; ++i) {
      float* const lower = pixels + squares.offsets[i];
      if (squares.weights[i] > 0) squares[i].spread(run.values[i], lower, lower + sums.row_stride);
    }
  });
}

}  // namespace ctrecon::cpu
