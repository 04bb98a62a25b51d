#pragma once

#include <optional>
#include <string>

#include "ctrecon/geometry.hpp"

namespace ctrecon {

/// Returns a warning if no scanner has the distances and the pixels of this geometry, as happens when the two
/// distances are swapped or a length is not in mm.
std::optional<std::string> doubt_about_distances(const Geometry& in_world);

}  // namespace ctrecon
