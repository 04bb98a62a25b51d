#include "filter_kernels.hpp"
#include "kernel_launch.hpp"

namespace ctrecon::cuda {
namespace {

// blockIdx.x is the transform, and blockIdx.y a stretch of kStretch values in it.
constexpr int kThreads = 256;
constexpr int kStretch = 4 * kThreads;

dim3 blocks_for(const RowPairs& pairs, int values) {
  return {static_cast<unsigned>(pairs.transforms), static_cast<unsigned>(ceil_div(values, kStretch))};
}

template <class Step>
__device__ __forceinline__ void for_each_in_stretch(int values, Step step) {
#pragma unroll
  for (int turn = 0; turn < kStretch / kThreads; ++turn) {
    const auto i = static_cast<int>(blockIdx.y * kStretch + turn * kThreads + threadIdx.x);
    if (i < values) step(i);
  }
}

/// The rows in this block's transform.
struct Pair {
  __device__ explicit Pair(const RowPairs& pairs) : values(pairs.values + Index{blockIdx.x} * pairs.length) {
    // At most kMaxLayers * 2^19.
    const auto number = static_cast<int>(pairs.first_pair + blockIdx.x);
    const int per_view = (pairs.rows + 1) / 2;
    view = number / per_view;
    row = 2 * (number % per_view);
    rows = number < pairs.end_pair ? min(2, pairs.rows - row) : 0;
  }

  float2* values;
  int view;
  int row;
  int rows;  ///< 2, 1 at the end of a view, and 0 past the end of the batch
};

template <class Sample>
__global__ void __launch_bounds__(kThreads) load_kernel(const RawViews views, const RowPairs pairs) {
  const Pair pair(pairs);
  const ViewWeights weights = views.weights[pair.rows > 0 ? pair.view : 0];
  const Redundancy redundancy = views.redundancy;
  bool non_finite = false;
  for_each_in_stretch(pairs.length, [&](int column) {
    float weighted[2] = {};
#pragma unroll
    for (int i = 0; i < 2; ++i) {
      if (i >= pair.rows || column >= views.columns) continue;
      const Index pixel = Index{pair.row + i} * views.columns + column;
      const auto sample = static_cast<const Sample*>(views.samples)[pair.view * views.view_stride + pixel];
      const bool has_images = views.gain_image != nullptr;
      const auto from_middle_column = static_cast<float>(views.first_column + column);
      const auto from_middle_row = static_cast<float>(views.first_row + pair.row + i);
      if (views.unfiltered) {
        weighted[i] = static_cast<float>(sample) * weights.unfiltered_weight(from_middle_column, from_middle_row);
        continue;
      }
      weighted[i] = line_integral(static_cast<float>(sample), views.take_log,
                                  has_images ? views.dark_image[pixel] : views.dark,
                                  has_images ? views.gain_image[pixel] : views.gain, non_finite) *
                    weights.weight(from_middle_column, from_middle_row, redundancy);
    }
    pair.values[column] = {weighted[0], weighted[1]};
  });
  if (non_finite) *views.non_finite = 1;
}

__global__ void __launch_bounds__(kThreads)
    multiply_kernel(const float* __restrict__ spectrum, const RowPairs pairs) {
  float2* const values = pairs.values + Index{blockIdx.x} * pairs.length;
  for_each_in_stretch(pairs.length, [&](int i) {
    values[i] = {values[i].x * spectrum[i], values[i].y * spectrum[i]};
  });
}

__global__ void __launch_bounds__(kThreads) store_kernel(const RowPairs pairs, const TextureWindow window) {
  const Pair pair(pairs);
  if (pair.rows == 0) return;
  const int first_column = window.first_column[pair.view];
  const int y = window.first_row + pair.row;
  for_each_in_stretch(window.width, [&](int x) {
    const int column = first_column + x;
    const float2 value = pair.values[column < 0 ? column + pairs.length : column];
    const int x_bytes = x * static_cast<int>(sizeof(float));
    surf2DLayeredwrite(value.x, window.surface, x_bytes, y, pair.view);
    if (pair.rows == 2) surf2DLayeredwrite(value.y, window.surface, x_bytes, y + 1, pair.view);
  });
}

}  // namespace

void load_weighted_rows(const RawViews& views, const RowPairs& pairs, cudaStream_t stream) {
  const auto kernel = with_sample_type(views.type, [](auto sample) { return &load_kernel<decltype(sample)>; });
  launch_kernel("launching the weighting", kernel, blocks_for(pairs, pairs.length), kThreads, stream, views, pairs);
}

void multiply_by_spectrum(const float* spectrum, const RowPairs& pairs, cudaStream_t stream) {
  launch_kernel("launching the ramp filter", multiply_kernel, blocks_for(pairs, pairs.length), kThreads, stream,
                spectrum, pairs);
}

void store_filtered_rows(const RowPairs& pairs, const TextureWindow& window, cudaStream_t stream) {
  launch_kernel("launching the copy to the texture", store_kernel, blocks_for(pairs, window.width), kThreads,
                stream, pairs, window);
}

}  // namespace ctrecon::cuda
