#pragma once

#include <cuda_runtime_api.h>

#include "projectors/planar.hpp"

namespace ctrecon::cuda {

/// Enqueues a kernel that calls the function with one thread for each element of an array of this shape.
void run_planar_function(const Shape& elements, const PlanarFunction& function, cudaStream_t stream);

}  // namespace ctrecon::cuda
