#pragma once

#include <cuda_runtime_api.h>

#include "ctrecon/run.hpp"
#include "fdk/view_batch.hpp"
#include "packed_views.hpp"

namespace ctrecon::cuda {

/// Enqueues adding the views to the voxels. `texture` must belong to a LayeredTexture of the same precision.
void backproject_plain(cudaTextureObject_t texture, Precision precision, const KernelViews& views,
                       const KernelVoxels& voxels, cudaStream_t stream);
/// Enqueues adding four sets of views that lie a quarter turn apart. The voxels must be whole slices. `views`
/// describes the views in channel 0.
void backproject_quarter_turns(const PackedQuarters& quarters, const KernelViews& views, const KernelVoxels& voxels,
                               cudaStream_t stream);

/// Enqueues adding the views that were not packed, because half precision cannot hold them. `channels` has several
/// channels only for the quarter-turn kernel.
void backproject_unpacked(const FilteredRows& rows, const Channels& channels, const KernelViews& views,
                          const KernelVoxels& voxels, cudaStream_t stream);

struct SharedMemoryKernel {
  Precision precision;
  /// The variant of the kernel, as kernel_variant() returns it.
  DetectorTilt tilt;
  Footprint footprint;
  Index shared_bytes;  ///< Device::shared_bytes
};
void backproject_shared(const SharedMemoryKernel& kernel, const PackedCells& cells, const KernelViews& views,
                        const KernelVoxels& voxels, cudaStream_t stream);

/// Enqueues setting to 0 the voxels of one slice that lie outside their line's span. There is one span for each
/// line, and the lines lie `line` floats apart. `values` is the first line's voxel at x.begin.
void clear_outside_spans(float* values, Index line, Range x, const std::vector<Range>& spans, cudaStream_t stream);

/// Returns the architecture that the current card's kernels were compiled for, such as 75. Throws DeviceError if
/// the build has no kernels that the card can run.
int kernel_architecture();

/// Builds for older architectures than this do not have the shared-memory kernel.
inline constexpr int kLeastSharedMemoryArchitecture = 70;

}  // namespace ctrecon::cuda
