#pragma once

#include <cuda_runtime_api.h>

#include "projectors/fdk_adjoint.hpp"

namespace ctrecon::cuda {

/// Enqueues copying a brick into `columns` as [y][x][z], with zeros for the voxels that the mask leaves out. `kept`
/// is FdkAdjoint::kept on the GPU, and the volume has `lines` lines in each slice.
void copy_kept_voxels(const Block<const float>& voxels, const VoxelSpan* kept, Index lines, float* columns,
                      cudaStream_t stream);

/// Some rows of some filtered views. `views` is FdkAdjoint::weighted_views on the GPU.
struct TransposedRows {
  /// Its x counts the filtered columns, in the indices of the detector.
  Block<float> values;
  const WeightedView* views;
  /// The middle_index() of the detector's columns and of its rows.
  int middle_column;
  int middle_row;
};

/// Enqueues setting each pixel to the sum of the voxels, times the weight with which the backprojection gives that
/// pixel to each. `columns` is the result of copy_kept_voxels() for the voxels of `sums`.
void gather_voxels(const ViewSums& sums, const float* columns, const TransposedRows& rows, cudaStream_t stream);

/// Enqueues convolving the rows with the filter, weighting them, and adding them to `output`. `response` has the
/// filter's impulse response at the lags 0, 1, 2 and so on.
void add_filtered_rows(const TransposedRows& rows, const float* response, const Block<float>& output,
                       cudaStream_t stream);

}  // namespace ctrecon::cuda
