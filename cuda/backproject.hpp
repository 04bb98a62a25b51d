#pragma once

#include <cuda_runtime_api.h>

#include "ctrecon/run.hpp"
#include "fdk/batch.hpp"

namespace ctrecon::cuda {

/// Enqueues adding the views to the voxels. `texture` is a LayeredTexture's of the same precision.
void backproject(cudaTextureObject_t texture, Precision precision, const KernelViews& views,
                 const KernelVoxels& voxels, cudaStream_t stream);

/// Throws DeviceError if the current card cannot run this build's kernels.
void check_kernel_image();

}  // namespace ctrecon::cuda
