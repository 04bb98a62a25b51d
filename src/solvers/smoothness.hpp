#pragma once

// Chooses the smoothness of pwls by cross-validation. Every eighth view is set aside, the others are solved at a
// rising smoothness, and the choice is near the one that predicts the views set aside best. A large scan is
// searched on a thin slab.

#include "solvers/relaxed_lalm.hpp"

namespace ctrecon::solvers {

struct ChosenSmoothness {
  /// It has three significant digits, so that it can be typed in again.
  double smoothness;
  /// True if the search has overwritten the volume that it was lent.
  bool used_scratch;
};

/// `unit` is the penalty of smoothness 1 for the whole scan. `scratch` has the shape of the volume.
ChosenSmoothness choose_smoothness(const WeightedScan& scan, const HuberPenalty& unit, ArrayView scratch);

}  // namespace ctrecon::solvers
