#pragma once

#include <span>
#include <string>
#include <vector>

#include "plan/tiling.hpp"

namespace ctrecon {

/// One device's work.
struct Share {
  Budget budget;
  Tiling tiling{};
  /// Why the device is not used, if it is not.
  std::string left_out{};
  /// Filtering and backprojecting at the device's speed, without reading or writing.
  double expected_seconds = 0;
};

struct Plan {
  /// In the order of the device list.
  std::vector<Share> shares;
  /// Rows of every frame to keep in host memory once decoded. Empty for none.
  Range cached_rows{};
  /// What the user should be told.
  std::vector<std::string> notices{};
};

/// A pure function. Throws InputError if the job cannot fit, and DevicesBusy if it would on emptier GPUs.
Plan make_plan(const Job& job, std::span<const Device> devices, Index host_bytes);

/// The most host memory that running the plan takes.
Index host_bytes_of(const Job& job, const Plan& plan);

}  // namespace ctrecon
