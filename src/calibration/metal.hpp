#pragma once

#include <optional>
#include <string>

#include "base/host_limits.hpp"
#include "base/stop_token.hpp"
#include "corrections/metal_copy.hpp"

namespace ctrecon {

struct MetalFit {
  /// It is null if nothing is to be corrected.
  std::shared_ptr<const MetalModel> model;
  /// In 1/mm. Given back to find_metal(), it yields the same model.
  double threshold = 0;
  /// A clause for the notice, which says what was found, or why nothing is corrected.
  std::string finding;
};

/// Finds the metal in the whole field of view, and makes the prior for normalized metal artifact reduction (Meyer,
/// 2010). `copy` is the one that reduction_for_metal() describes. Metal is what attenuates more than `threshold`,
/// which is estimated if it is not given. Throws InputError unless the scan is a helix, or one that FDK accepts.
/// It also throws if the tables of the box around the metal would take more than `spare_bytes`.
MetalFit find_metal(const ReducedScan& copy, std::optional<double> threshold, const StopToken& stop,
                    Index spare_bytes = kUnlimited);

/// Returns an upper bound on the host memory that find_metal() takes for a copy of this geometry, beside that copy
/// and the tables of the box around the metal.
Index metal_host_bytes(const Geometry& reduced);

}  // namespace ctrecon
