#pragma once

#include <vector>

#include "batch/fleet.hpp"

namespace ctrecon {
struct JobOutline;
}

namespace ctrecon::batch {

enum class Width {
  one_device,   ///< one slot
  all_devices,  ///< one slot on each
  alone,        ///< every slot
};

struct Needs {
  Width width = Width::one_device;
  /// Of computing: on the fastest device, or on all.
  double seconds = 0;
  /// With one slot of each device. Negative where it does not fit.
  std::vector<double> seconds_on{};
};

/// The least of the fleet with which a job runs well. `host_cap` is its own, or 0. Throws InputError if not even
/// all of it will do.
Needs needs_of(const JobOutline& job, const Fleet& fleet, Index host_cap);

/// How long it keeps the whole fleet computing.
double fleet_seconds(const Needs& needs);

}  // namespace ctrecon::batch
