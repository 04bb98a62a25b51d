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
};

struct Plan {
  /// In the order of the device list.
  std::vector<Share> shares;
  /// Rows of every frame to keep in host memory once decoded. Empty for none.
  Range cached_rows{};
  /// Without those: host memory in which each device keeps the views that it decoded last.
  Index stage_bytes = 0;
  /// The most that read at once for one device, and the host memory set aside for all but the first.
  Index read_threads = 1;
  Index reader_bytes = 0;
  /// What the user should be told.
  std::vector<std::string> notices{};
};

/// A pure function. Throws InputError if the job cannot fit, and DevicesBusy if it would on emptier GPUs.
Plan make_plan(const Job& job, std::span<const Device> devices, Index host_bytes);

/// Not from a compressed source without a cache, where every further part would decode its frames once more.
inline bool may_take_over_work(const Job& job, const Plan& plan) {
  return !job.source.decoded_chunk || !plan.cached_rows.empty();
}

/// The most host memory that running the plan takes.
Index host_bytes_of(const Job& job, const Plan& plan);

}  // namespace ctrecon
