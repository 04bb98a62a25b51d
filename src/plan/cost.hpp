#pragma once

#include "plan/tiling.hpp"

namespace ctrecon {

/// What a device's parts take, extrapolated if the tiling lists only a sample of them.
struct Cost {
  Cost(const Job& job, const Device& device, const Tiling& tiling);

  /// Reading and computing overlap.
  double seconds() const { return std::max(compute_seconds, read_seconds); }

  double compute_seconds = 0;  ///< at the device's speed
  double read_seconds = 0;     ///< from the file cache, so no disk does better
  double passes = 0;           ///< over the input
};

}  // namespace ctrecon
