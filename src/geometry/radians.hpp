#pragma once

#include <vector>

namespace ctrecon {

/// Returns whether angles cover a whole number of tenths of a degree, with or without one further step, and do not
/// cover a multiple of pi. An arc that was planned in degrees does so, and one in radians hardly ever. There must
/// be at least two angles.
bool span_a_round_arc(const std::vector<double>& angles);

}  // namespace ctrecon
