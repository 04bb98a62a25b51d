#pragma once

#include <future>
#include <string>

#include "base/notice.hpp"
#include "base/thread_placement.hpp"
#include "devices/device_set.hpp"

namespace ctrecon {

/// Starts the GPUs of a device list on another thread, so that a job finds them running. A GPU stays started until
/// the process ends. The result must be kept while the caller does other work, because destroying it waits.
[[nodiscard]] inline std::future<void> start_devices_early(const std::string& list) {
  // A failure stays in the future. The job meets it again, and reports it.
  return std::async(std::launch::async | std::launch::deferred, [list] {
    run_on_all_cores();
    const DeviceSet started(list, drop_notice);
  });
}

}  // namespace ctrecon
