#include "corrections/repair.hpp"
#include "filter_kernels.hpp"
#include "kernel_launch.hpp"
#include "stretches.hpp"

namespace ctrecon::cuda {
namespace {

/// Returns a grid in which blockIdx.x is the transform, and blockIdx.y a stretch of its values.
dim3 blocks_for(const RowPairs& pairs, int values) {
  return {static_cast<unsigned>(pairs.transforms), static_cast<unsigned>(ceil_div(values, kStretch))};
}

/// The rows in this block's transform.
struct Pair {
  __device__ explicit Pair(const RowPairs& pairs) : values(pairs.values + Index{blockIdx.x} * pairs.length) {
    // The number is at most kMaxLayers * 2^19, so it fits an int.
    const auto number = static_cast<int>(pairs.first_pair + blockIdx.x);
    const int per_view = (pairs.rows + 1) / 2;
    view = number / per_view;
    row = 2 * (number % per_view);
    rows = number < pairs.end_pair ? min(2, pairs.rows - row) : 0;
  }

  float2* values;
  int view;
  int row;
  /// Usually 2. It is 1 for the odd row at the end of a view, and 0 past the end of the batch.
  int rows;
};

/// One thread's counts of the bad samples in one row. A whole warp sees at most 128 samples of a row, so each kind
/// has one byte, and one addition sums all kinds.
struct PackedCounts {
  __device__ void add(BadSample kind) { bytes += 1ULL << (8 * static_cast<int>(kind)); }

  /// Adds the warp's counts to those of the row, with one atomic addition for each kind that occurred. All threads
  /// of the warp must call it.
  __device__ void add_to(unsigned long long* totals) {
    static_assert(32 * kStretch / kStretchThreads < 256 && kBadSampleKinds <= 8);
    if (!__any_sync(~0U, bytes != 0)) return;
    for (int distance = 16; distance > 0; distance /= 2) bytes += __shfl_xor_sync(~0U, bytes, distance);
    const auto kind = static_cast<int>(threadIdx.x % 32);
    if (kind >= kBadSampleKinds) return;
    if (const unsigned long long count = (bytes >> (8 * kind)) & 255; count > 0) atomicAdd(totals + kind, count);
  }

  unsigned long long bytes = 0;
};

template <class Sample>
__device__ __forceinline__ float line_integral(const SampleBand<Sample>& band, int row, int column,
                                               PackedCounts& counts) {
  return band.line_integral(row, column, [&](BadSample kind) { counts.add(kind); });
}

/// Finds the two tails that extend each row, with one warp for each row. All threads of the block must call it.
template <class Sample>
__device__ __forceinline__ void find_tails(const SampleBand<Sample>& band, int first_row, int rows,
                                           const Extension& extension, Tail (&tails)[2][2]) {
  const auto warp = static_cast<int>(threadIdx.x / 32);
  const auto lane = static_cast<int>(threadIdx.x % 32);
  if (warp < rows) {
    ProbeSums sums{};
    PackedCounts counted_elsewhere;
#pragma unroll
    for (int probe = lane; probe < kProbes; probe += 32) {
      sums.add(probe, line_integral(band, first_row + warp, probe_column(probe, band.columns), counted_elsewhere));
    }
    for (int distance = 16; distance > 0; distance /= 2) {
#pragma unroll
      for (int group = 0; group < kEdgeGroups; ++group)
        sums.edges[group] += __shfl_xor_sync(~0U, sums.edges[group], distance);
      sums.squares += __shfl_xor_sync(~0U, sums.squares, distance);
    }
    if (lane < 2) tails[warp][lane] = extension.tail(sums, lane);
  }
  __syncthreads();
}

enum class Weights { unfiltered, full_circle, short_scan };

template <class Sample, Weights kWeights>
__global__ void __launch_bounds__(kStretchThreads)
    load_kernel(const CTRECON_GRID_CONSTANT RawViews views, const RowPairs pairs) {
  __shared__ Tail tails[2][2];
  const Pair pair(pairs);
  const int view = pair.rows > 0 ? pair.view : 0;
  const ViewWeights weights = views.weights[view];
  const SampleBand<Sample> band{static_cast<const Sample*>(views.samples) + view * views.view_stride,
                                views.rows_read,
                                views.columns,
                                views.scale,
                                views.dark_image,
                                views.gain_image};
  const int first_row = views.rows_before + pair.row;
  const bool extends = kWeights != Weights::unfiltered && views.extension.longest > 0 &&
                       static_cast<int>(blockIdx.y + 1) * kStretch > views.columns;
  if (extends) find_tails(band, first_row, pair.rows, views.extension, tails);

  PackedCounts counts[2];
  for_each_in_stretch(pairs.length, [&](int index) {
    // The padding holds the columns after the row, and then those before it.
    const int after = index - views.columns + 1;
    const int before = pairs.length - index;
    const bool is_before = after > 0 && before < after;
    const auto from_middle_column = static_cast<float>(views.first_column + (is_before ? -before : index));
    float weighted[2] = {};
#pragma unroll
    for (int i = 0; i < 2; ++i) {
      if (i >= pair.rows || (after > 0 && !extends)) continue;
      const auto from_middle_row = static_cast<float>(views.first_row + pair.row + i);
      if constexpr (kWeights == Weights::unfiltered) {
        weighted[i] = static_cast<float>(band.samples[Index{first_row + i} * band.columns + index]) *
                      weights.unfiltered_weight(from_middle_column, from_middle_row);
      } else {
        float value = 0;
        if (after > 0) {
          const Tail& tail = tails[i][is_before ? 0 : 1];
          const auto distance = static_cast<float>(is_before ? before : after);
          if (!(distance < tail.length)) continue;
          value = tail.at(distance);
        } else {
          value = line_integral(band, first_row + i, index, counts[i]);
        }
        weighted[i] = value * weights.weight<kWeights == Weights::short_scan>(from_middle_column, from_middle_row,
                                                                              views.redundancy);
      }
    }
    pair.values[index] = {weighted[0], weighted[1]};
  });
#pragma unroll
  for (int i = 0; i < 2; ++i) counts[i].add_to(views.bad_samples + (pair.row + i) * kBadSampleKinds);
}

__global__ void __launch_bounds__(kStretchThreads)
    multiply_kernel(const float* __restrict__ spectrum, const RowPairs pairs) {
  float2* const values = pairs.values + Index{blockIdx.x} * pairs.length;
  for_each_in_stretch(pairs.length, [&](int i) {
    values[i] = {values[i].x * spectrum[i], values[i].y * spectrum[i]};
  });
}

/// Adds the block's largest magnitude to the view's PeakRange. All threads of the block must call it, each with the
/// largest magnitude that it has seen.
__device__ __forceinline__ void note_peak(unsigned peak, PeakRange& range) {
  __shared__ unsigned by_warp[kStretchThreads / 32];
  for (int distance = 16; distance > 0; distance /= 2) peak = max(peak, __shfl_xor_sync(~0U, peak, distance));
  if (threadIdx.x % 32 == 0) by_warp[threadIdx.x / 32] = peak;
  __syncthreads();
  if (threadIdx.x != 0) return;
  for (const unsigned other : by_warp) peak = max(peak, other);
  if (peak == 0) return;
  atomicMax(&range.peak, peak);
  atomicMax(&range.not_lowest_peak, ~peak);
}

template <bool kToSurface>
__global__ void __launch_bounds__(kStretchThreads)
    store_kernel(const RowPairs pairs, const CTRECON_GRID_CONSTANT TextureWindow window) {
  const Pair pair(pairs);
  if (pair.rows == 0) return;
  const int first_column = window.first_column[pair.view];
  const int y = window.first_row + pair.row;
  const FilterOutput& output = window.output;
  unsigned peak = 0;
  const auto store = [&](float value, int x, int row) {
    if constexpr (kToSurface) {
      surf2DLayeredwrite(value, output.surface, x * static_cast<int>(sizeof(float)), row, pair.view);
    } else {
      output.values[(Index{pair.view} * window.height + row) * window.width + x] = value;
      peak = max(peak, __float_as_uint(fabsf(value)));
    }
  };
  for_each_in_stretch(window.width, [&](int x) {
    const int column = first_column + x;
    const float2 value = __ldg(pair.values + (column < 0 ? column + pairs.length : column));
    store(value.x, x, y);
    if (pair.rows == 2) store(value.y, x, y + 1);
    if (window.repeats_first && pair.row == 0) store(value.x, x, y - 1);
    if (window.repeats_last && pair.row + pair.rows == pairs.rows)
      store(pair.rows == 2 ? value.y : value.x, x, y + pair.rows);
  });
  if constexpr (!kToSurface) note_peak(peak, output.peak_ranges[pair.view]);
}

}  // namespace

void load_weighted_rows(const RawViews& views, const RowPairs& pairs, cudaStream_t stream) {
  const auto kernel =
      views.unfiltered ? load_kernel<float, Weights::unfiltered> : with_sample_type(views.type, [&](auto sample) {
        return views.redundancy.arc > 0 ? load_kernel<decltype(sample), Weights::short_scan>
                                        : load_kernel<decltype(sample), Weights::full_circle>;
      });
  launch_kernel("launching the weighting", kernel, blocks_for(pairs, pairs.length), kStretchThreads, stream, views,
                pairs);
}

void multiply_by_spectrum(const float* spectrum, const RowPairs& pairs, cudaStream_t stream) {
  launch_kernel("launching the ramp filter", multiply_kernel, blocks_for(pairs, pairs.length), kStretchThreads,
                stream, spectrum, pairs);
}

void store_filtered_rows(const RowPairs& pairs, const TextureWindow& window, cudaStream_t stream) {
  launch_kernel("launching the copy of filtered rows",
                window.output.values == nullptr ? store_kernel<true> : store_kernel<false>,
                blocks_for(pairs, window.width), kStretchThreads, stream, pairs, window);
}

}  // namespace ctrecon::cuda
