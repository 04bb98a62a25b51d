#include "kernel_launch.hpp"
#include "sum_views.hpp"

namespace ctrecon::cuda {
namespace {

constexpr int kThreads = 256;

/// Each thread sums all views in one voxel.
__global__ void __launch_bounds__(kThreads)
    sum_kernel(const CTRECON_GRID_CONSTANT ViewSums sums, const SummedView* __restrict__ views, int count,
               float* __restrict__ values) {
  const Index sample = Index{blockIdx.x} * kThreads + threadIdx.x;
  if (sample >= sums.count()) return;
  const ViewSums::Voxel voxel = sums.voxel_of(sample);
  float sum = 0;
  const auto value_in = [&](int view) {
    const PixelSquare square = sums.square_of(views[view].matrix, voxel);
    const float* const lower = sums.pixels_of(view) + square.offset;
    return square.weight > 0 ? square.value(lower, lower + sums.row_stride) : 0;
  };
  if (sums.is_weighted()) {
    for (int view = 0; view < count; ++view) {
      if (const float value = value_in(view); value != 0) sum += value * sums.weight_of(views[view], voxel);
    }
  } else {
#pragma unroll 4
    for (int view = 0; view < count; ++view) sum += value_in(view);
  }
  values[sample] = sum;
}

}  // namespace

void sum_views(const ViewSums& sums, const SummedView* views, int count, float* values, cudaStream_t stream) {
  launch_kernel("launching the backprojection", sum_kernel, dim3(ceil_div(sums.count(), kThreads)), kThreads,
                stream, sums, views, count, values);
}

}  // namespace ctrecon::cuda
