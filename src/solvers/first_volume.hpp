#pragma once

// The volume with which pwls starts, and the scale that it gives to the penalty.

#include "solvers/relaxed_lalm.hpp"

namespace ctrecon::solvers {

/// Sets x to a smooth volume from the listed views, within the constraints. It is FDK's with a Hann filter if FDK
/// can take the scan, and otherwise the result of a few steps without a penalty.
void make_first_volume(const WeightedScan& scan, const ViewList& views, ArrayView x);

/// Returns the penalty of smoothness 1 for the object in a first volume. Its strength is in proportion to the
/// weight of the rays through a voxel of the object, and its threshold to the object's typical attenuation. The
/// smoothness therefore depends neither on any unit, nor on the number of views or the size of the volume.
HuberPenalty unit_penalty(const WeightedScan& scan, ConstArrayView first_volume);

}  // namespace ctrecon::solvers
