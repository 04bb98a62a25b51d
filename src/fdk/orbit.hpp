#pragma once

#include <vector>

#include "ctrecon/geometry.hpp"
#include "ctrecon/run.hpp"

namespace ctrecon {

/// Throws InputError unless the source stays near one plane and the detector near upright.
void check_orbit(const Geometry& geometry, const NoticeCallback& on_notice);

/// The radians of the circle that each view stands for: half way to its neighbours on either side, in whatever
/// order the views come. They add up to 2 pi. Throws InputError unless the views go all the way round.
std::vector<double> arcs_of_views(const Geometry& geometry, const NoticeCallback& on_notice);

}  // namespace ctrecon
