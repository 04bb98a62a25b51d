#pragma once

#include <optional>
#include <span>

#include "ctrecon/array.hpp"

namespace ctrecon {

/// Takes one row of a mean over views, and replaces each value by the part of it that is a ring of up to `width`
/// pixels.
void isolate_rings(std::span<float> row, Index width);

/// Finds the rings of up to `width` pixels in one detector row. `arcs` holds that row's means as [arc, column].
void find_rings(std::span<const float> arcs, Index columns, Index width, std::optional<double> axis_column,
                std::span<float> offsets);

}  // namespace ctrecon
