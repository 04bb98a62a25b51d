#pragma once

#include <span>
#include <vector>

#include "base/box.hpp"

namespace ctrecon {

/// Returns the columns of the pixels that no offset and slope can correct, because they are stuck, flicker or are
/// far from linear. No two of them are neighbours, and none is at an end of the row. `arcs` is [arc][column], and
/// `evened` is the same after the slopes have been corrected.
std::vector<Index> find_erratic_pixels(std::span<const float> arcs, std::span<const float> evened, Index columns);

}  // namespace ctrecon
