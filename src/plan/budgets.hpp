#pragma once

#include <span>
#include <vector>

#include "plan/job.hpp"

namespace ctrecon {

/// What the plan may allocate of a GPU's `available` bytes. The rest is for the context, kernel code and rounding.
Index gpu_bytes_to_plan(Index available);

/// Host memory that the job takes however it is split.
Index fixed_host_bytes(const Job& job);

/// Budgets each device from its own memory, and shares `host_bytes` among the GPUs' rings and the CPU entries.
/// Throws InputError if that is too little.
std::vector<Budget> budget_devices(const Job& job, std::span<const Device> devices, Index host_bytes);

}  // namespace ctrecon
