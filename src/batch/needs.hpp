#pragma once

#include <vector>

#include "batch/fleet.hpp"

namespace ctrecon {
struct JobOutline;
}

namespace ctrecon::batch {

/// How much of the fleet a job takes.
enum class Width {
  one_device,   ///< one slot on one device
  all_devices,  ///< one slot on every device
  alone,        ///< every slot on every device
};

struct Needs {
  Width width = Width::one_device;
  /// The time of the computation: on the fastest device if the job takes one, and otherwise on all devices.
  double seconds = 0;
  /// For each device, the job's time with one slot of that device. It is negative if the job does not fit.
  std::vector<double> seconds_on{};
};

/// Returns the least share of the fleet with which a job runs well. `host_cap` is the job's own limit on host
/// memory, or 0 if it has none. Throws InputError if the job does not fit even the whole fleet.
Needs needs_of(const JobOutline& job, const Fleet& fleet, Index host_cap);

/// Returns the job's work as seconds of the whole fleet's time.
double fleet_seconds(const Needs& needs);

}  // namespace ctrecon::batch
