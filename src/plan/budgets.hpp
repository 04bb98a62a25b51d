#pragma once

#include <span>
#include <vector>

#include "plan/job.hpp"

namespace ctrecon {

/// Returns how many of a GPU's `available` bytes the plan may allocate. The rest is left for the CUDA context, the
/// kernels' code and the rounding of allocations.
Index gpu_bytes_to_plan(Index available);

/// Returns the host memory that the job takes, however it is split.
Index fixed_host_bytes(const Job& job);

/// Gives each device a budget from its own memory, and shares `host_bytes` among the GPUs' pinned rings and the CPU
/// entries. Throws InputError if `host_bytes` is too little.
std::vector<Budget> budget_devices(const Job& job, std::span<const Device> devices, Index host_bytes);

}  // namespace ctrecon
