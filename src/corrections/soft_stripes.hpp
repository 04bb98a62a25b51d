#pragma once

#include <span>
#include <vector>

#include "base/box.hpp"

namespace ctrecon {

/// Looks for stripes of up to about `widest` columns whose edges are too soft or too faint to show as steps, such
/// as those of a blemish in the scintillator. Returns a stripe's rough absolute height in each of its columns, and
/// 0 elsewhere. `arcs` is [arc][column], and `known` holds the offsets of the stripes that have been found already.
std::vector<float> mark_soft_stripes(std::span<const float> arcs, std::span<const float> known, Index widest,
                                     double axis_column);

}  // namespace ctrecon
