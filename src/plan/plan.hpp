#pragma once

#include <span>
#include <string>
#include <vector>

#include "plan/tiling.hpp"

namespace ctrecon {

/// The work that the plan gives to one device.
struct Share {
  Budget budget;
  Tiling tiling{};
  /// The reason why the device is not used. It is empty if the device is used.
  std::string left_out{};
};

struct Plan {
  /// There is one share for each entry of the device list, in the list's order.
  std::vector<Share> shares{};
  /// True if each device works on the slab of a spread volume that it holds. No work can then move.
  bool follows_pieces = false;
  /// These rows of every frame stay in host memory once they are decoded. The range is empty if there is no cache.
  Range cached_rows{};
  /// If there is no cache, each device has this much host memory for the views that it decoded last.
  Index frame_cache_bytes = 0;
  /// The most threads that read at once for one device, and the host memory for all threads but the first.
  Index read_threads = 1;
  Index reader_bytes = 0;
  /// Messages for the user, such as the reason why a device is left out.
  std::vector<std::string> notices{};
};

/// Splits the job among the devices. It is a pure function, and touches no device. Throws InputError if the job
/// cannot fit, and DevicesBusy if it would fit on emptier GPUs.
Plan make_plan(const Job& job, std::span<const Device> devices, Index host_bytes);

/// Returns whether an idle device may take work from another. It may not if the source is compressed and not
/// cached, because every further part would decode the frames once more.
inline bool may_take_over_work(const Job& job, const Plan& plan) {
  return !plan.follows_pieces && (!job.source.decoded_chunk || !plan.cached_rows.empty());
}

/// Returns the most host memory that running the plan takes.
Index host_bytes_of(const Job& job, const Plan& plan);

}  // namespace ctrecon
