#pragma once

#include <cuda.h>
#include <cuda_runtime_api.h>
#include <cufft.h>

namespace ctrecon::cuda {

/// These functions throw OutOfMemory or DeviceError unless the status is success. `doing` completes the message,
/// and reads like "allocating a texture".
void check(cudaError_t status, const char* doing);
void check(CUresult status, const char* doing);
void check(cufftResult status, const char* doing);

}  // namespace ctrecon::cuda
