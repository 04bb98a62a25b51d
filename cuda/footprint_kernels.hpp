#pragma once

// The kernels of the footprint pair. All buffers of pixels have the ColumnLayout of their batch.

#include <cuda_runtime_api.h>

#include "projectors/footprint_batch.hpp"

namespace ctrecon::cuda {

/// Finds the factor that turns the projection of these voxels into 32-bit integers without overflow, and leaves it
/// in the first element of `peaks`, which has FootprintForward::peak_bytes(). The factor is NaN unless all voxels
/// are finite. `voxel_sides` is the sum of a voxel's sides along x and y, in mm.
void find_scale(const Block<const float>& voxels, float voxel_sides, float* peaks, cudaStream_t stream);

/// Adds the scaled shadows of the voxels to `sums`. Integers are added, so the order of the blocks does not change
/// the result. `shared_bytes` is the card's limit for one block.
void add_shadows(const FootprintBatch& batch, const Block<const float>& voxels, const float* scale, int* sums,
                 Index shared_bytes, cudaStream_t stream);

/// Turns the sums into line integrals, and adds them to the pixels or, unless `adds`, overwrites the pixels.
void finish_pixels(const SecantBatch& batch, const int* sums, const float* scale, const Block<float>& pixels,
                   bool adds, cudaStream_t stream);

/// Computes the running sums of the pixels times their secants along each column, as lines for collect_shadows().
void sum_columns(const SecantBatch& batch, const Block<const float>& pixels, float2* lines, cudaStream_t stream);

/// Adds all views of the batch to the voxels.
void collect_shadows(const FootprintBatch& batch, const float2* lines, const Block<float>& voxels,
                     cudaStream_t stream);

}  // namespace ctrecon::cuda
