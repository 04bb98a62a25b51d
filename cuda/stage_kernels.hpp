#pragma once

#include <cuda_runtime_api.h>

#include "corrections/stages/row_functions.hpp"

namespace ctrecon::cuda {

/// Enqueues a kernel that calls the row function with one thread for each element of the box.
void run_row_function(const Box& box, const RowFunction& function, cudaStream_t stream);

}  // namespace ctrecon::cuda
