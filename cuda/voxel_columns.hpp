#pragma once

// Helpers for the backprojection kernels, in each of which a thread sums a run of voxels along z.

#include "base/float_math.hpp"
#include "fdk/view_batch.hpp"
#include "kernel_launch.hpp"

namespace ctrecon::cuda {

inline constexpr int kBlockThreads = kBlockSide * kBlockSide;

/// Returns this thread's x and y within its block. A warp covers 8 x 4 places and each half-warp 4 x 4, which keeps
/// their reads close together.
__device__ __forceinline__ int2 place_in_block(unsigned thread) {
  const auto warp = static_cast<int>(thread / 32);
  const auto lane = static_cast<int>(thread % 32);
  return {warp % 2 * 8 + lane / 16 * 4 + lane % 4, warp / 2 * 4 + lane / 4 % 4};
}

/// Returns this thread's x and y within the launch.
__device__ __forceinline__ int2 own_column(unsigned thread = threadIdx.x) {
  const int2 place = place_in_block(thread);
  return {static_cast<int>(blockIdx.x) * kBlockSide + place.x, static_cast<int>(blockIdx.y) * kBlockSide + place.y};
}

inline dim3 blocks_over(int columns_x, int columns_y, Index runs) {
  return dim3(ceil_div(columns_x, kBlockSide), ceil_div(columns_y, kBlockSide), runs);
}

/// The three linear forms of a view's matrix, evaluated at one voxel.
struct Hit {
  /// Evaluates the forms at z = 0.
  __device__ __forceinline__ static Hit of(const ViewMatrix<float>& matrix, float x, float y) {
    const auto in_plane = [&](const float(&form)[4]) { return fmaf(form[0], x, fmaf(form[1], y, form[3])); };
    return {in_plane(matrix.column), in_plane(matrix.row), in_plane(matrix.depth)};
  }
  __device__ __forceinline__ Hit raised(const ViewMatrix<float>& matrix, float z) const {
    return {fmaf(matrix.column[2], z, column), fmaf(matrix.row[2], z, row), fmaf(matrix.depth[2], z, depth)};
  }

  float column;
  float row;
  float depth;
};

/// Returns the slice at which a helix's first run begins. Each run begins at a slice with exact weights, so the
/// first may begin before the voxels.
inline int first_slice_of_runs(const KernelVoxels& voxels) {
  return voxels.weights.is_helix() ? -voxels.weights.helix.past_node(voxels.first[2], kMostNodeSpacing) : 0;
}

}  // namespace ctrecon::cuda
