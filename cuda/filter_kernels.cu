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
    static_assert(32 * kStretchTurns < 256 && kBadSampleKinds <= 8);
    if (!__any_sync(~0U, bytes != 0)) return;
    for (int distance = 16; distance > 0; distance /= 2) bytes += __shfl_xor_sync(~0U, bytes, distance);
    const auto kind = static_cast<int>(threadIdx.x % 32);
    if (kind >= kBadSampleKinds) return;
    if (const unsigned long long count = (bytes >> (8 * kind)) & 255; count > 0) atomicAdd(totals + kind, count);
  }

  unsigned long long bytes = 0;
};

/// Finds the two tails that extend each row, with one warp for each row. All threads of the block must call it.
template <class Sample>
__device__ __forceinline__ void find_tails(const SampleBand<Sample>& band, int first_row, int rows,
                                           const Extension& extension, Tail (&tails)[2][2]) {
  const auto warp = static_cast<int>(threadIdx.x / 32);
  const auto lane = static_cast<int>(threadIdx.x % 32);
  if (warp < rows) {
    ProbeSums sums{};
    static_assert(kProbes == 64);
    const int row = first_row + warp;
    const int columns[2] = {probe_column(lane, band.columns), probe_column(lane + 32, band.columns)};
    const typename SampleBand<Sample>::Reading readings[2] = {band.read(row, columns[0]),
                                                              band.read(row, columns[1])};
#pragma unroll
    for (int i = 0; i < 2; ++i)
      sums.add(lane + 32 * i,
               band.line_integral(readings[i], row, columns[i], [](BadSample /*counted_elsewhere*/) {}));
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

/// Each transform has one block for each stretch of the detector's columns, and a last block for the padding.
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
  const auto weight_at = [&](int column, int row_in_pair) {
    const auto from_middle_column = static_cast<float>(views.first_column + column);
    const auto from_middle_row = static_cast<float>(views.first_row + pair.row + row_in_pair);
    return kWeights == Weights::unfiltered ? weights.unfiltered_weight(from_middle_column, from_middle_row)
                                           : weights.weight<kWeights == Weights::short_scan>(
                                                 from_middle_column, from_middle_row, views.redundancy);
  };

  if (blockIdx.y + 1 == gridDim.y) {
    const bool extends = kWeights != Weights::unfiltered && views.extension.longest > 0;
    if (extends) find_tails(band, first_row, pair.rows, views.extension, tails);
    for (int index = views.columns + static_cast<int>(threadIdx.x); index < pairs.length;
         index += kStretchThreads) {
      // The padding holds the columns after the row, and then those before it.
      const int after = index - views.columns + 1;
      const int before = pairs.length - index;
      const auto distance = static_cast<float>(min(before, after));
      const auto extended = [&](int i) {
        if (!extends || i >= pair.rows) return 0.0F;
        const Tail& tail = tails[i][before < after ? 0 : 1];
        return distance < tail.length ? tail.at(distance) * weight_at(before < after ? -before : index, i) : 0.0F;
      };
      pair.values[index] = {extended(0), extended(1)};
    }
    return;
  }

  // All reads start before the first is used, because the kernel would otherwise wait for each in turn.
  typename SampleBand<Sample>::Reading readings[kStretchTurns][2];
#pragma unroll
  for (int turn = 0; turn < kStretchTurns; ++turn) {
#pragma unroll
    for (int i = 0; i < 2; ++i)
      readings[turn][i] =
          band.read(first_row + (i < pair.rows ? i : 0), min(index_in_stretch(turn), views.columns - 1));
  }
  PackedCounts counts[2];
#pragma unroll
  for (int turn = 0; turn < kStretchTurns; ++turn) {
    const int column = index_in_stretch(turn);
    if (column >= views.columns) continue;
    const auto weighted = [&](int i) {
      if (i >= pair.rows) return 0.0F;
      const float value = kWeights == Weights::unfiltered
                              ? readings[turn][i].sample
                              : band.line_integral(readings[turn][i], first_row + i, column,
                                                   [&](BadSample kind) { counts[i].add(kind); });
      return value * weight_at(column, i);
    };
    pair.values[column] = {weighted(0), weighted(1)};
  }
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
  if constexpr (!kToSurface) note_peak<kStretchThreads>(peak, output.peak_ranges[pair.view]);
}

}  // namespace

void load_weighted_rows(const RawViews& views, const RowPairs& pairs, cudaStream_t stream) {
  const auto kernel =
      views.unfiltered ? load_kernel<float, Weights::unfiltered> : with_sample_type(views.type, [&](auto sample) {
        return views.redundancy.arc > 0 ? load_kernel<decltype(sample), Weights::short_scan>
                                        : load_kernel<decltype(sample), Weights::full_circle>;
      });
  launch_kernel("launching the weighting", kernel, blocks_for(pairs, views.columns + kStretch), kStretchThreads,
                stream, views, pairs);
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
