#pragma once

#include "plan/tiling.hpp"

namespace ctrecon {

/// The estimated cost of one device's parts. It is extrapolated if the tiling lists only a sample of the parts.
struct Cost {
  Cost(const Job& job, const Device& device, const Tiling& tiling);

  /// Reading and computing overlap, so the slower of the two sets the time.
  double seconds() const { return std::max(compute_seconds, read_seconds); }

  double compute_seconds = 0;
  /// This assumes that the input is in the page cache, so no disk is faster.
  double read_seconds = 0;
  /// The number of times that the whole input is read. It may be a fraction.
  double passes = 0;
};

}  // namespace ctrecon
