#pragma once

#include <string>
#include <vector>

#include "ctrecon/run.hpp"
#include "plan/device.hpp"

namespace ctrecon::batch {

/// What one attempt at a job may use: so many slots on each of these devices.
struct Grant {
  std::vector<std::size_t> devices;
  Index slots = 1;
};

/// The devices and the host memory of a batch. Each device has equal slots, and each slot an equal part of its
/// device's memory and of the host's.
struct Fleet {
  /// The list for --devices.
  std::string device_list(const Grant& grant) const;
  /// As the plan sees them while nobody else is there.
  std::vector<Device> describe(const Grant& grant) const;
  Index host_bytes_of(const Grant& grant) const;
  Grant all(Index slots_on_each) const;

  /// Each `entry` fixes the threads, so that it means the same in any list.
  std::vector<Device> devices;
  Index slots = 1;
  Index host_bytes = 0;
};

/// Opens and times the listed devices, and leaves out those that cannot run. One that is busy stays in. Throws
/// InputError if none is left.
std::vector<Device> probe_devices(const std::string& list, const NoticeCallback& on_notice);

}  // namespace ctrecon::batch
