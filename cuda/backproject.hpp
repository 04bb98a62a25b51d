#pragma once

#include <cuda_runtime_api.h>

#include "ctrecon/run.hpp"
#include "fdk/view_batch.hpp"
#include "packed_views.hpp"

namespace ctrecon::cuda {

/// Each enqueues adding the views to the voxels. `texture` is a LayeredTexture's of the same precision.
void backproject_plain(cudaTextureObject_t texture, Precision precision, const KernelViews& views,
                       const KernelVoxels& voxels, cudaStream_t stream);
/// The voxels are whole slices, and `views` are those of channel 0.
void backproject_quarter_turns(const PackedQuarters& quarters, const KernelViews& views, const KernelVoxels& voxels,
                               cudaStream_t stream);

/// Those that their packing in fast precision left out. With more than one channel, as for quarter turns.
void backproject_unpacked(const FilteredRows& rows, const Channels& channels, const KernelViews& views,
                          const KernelVoxels& voxels, cudaStream_t stream);

struct SharedMemoryKernel {
  Precision precision;
  DetectorTilt tilt;
  Footprint footprint;
  Index shared_bytes;  ///< Device::shared_bytes
};
void backproject_shared(const SharedMemoryKernel& kernel, const PackedCells& cells, const KernelViews& views,
                        const KernelVoxels& voxels, cudaStream_t stream);

/// The architecture that the current card's kernels were compiled for, such as 75. Throws DeviceError if the card
/// cannot run any.
int kernel_architecture();

/// Older ones lack the shared-memory kernel.
inline constexpr int kLeastSharedMemoryArchitecture = 70;

}  // namespace ctrecon::cuda
