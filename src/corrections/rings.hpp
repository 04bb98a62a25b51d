#pragma once

#include <optional>
#include <span>

#include "base/box.hpp"

namespace ctrecon {

/// Rings up to this many pixels wide are found in the means over kRingArcs arcs. Wider rings need kStripeArcs arcs.
inline constexpr Index kThinRing = 2;
inline constexpr Index kRingArcs = 5;

/// Takes one row of a mean over views, and replaces each value by the part of it that is a ring of up to `width`
/// pixels. Beyond a width of kThinRing, the curvature of the object's shadow passes for a ring.
void isolate_rings(std::span<float> row, Index width);

/// Finds the rings of up to `width` pixels in one detector row. `arcs` is [arc][column], and holds the mean line
/// integral over each of several consecutive arcs of views. `axis_column` is where the rotation axis crosses the
/// row.
void find_rings(std::span<const float> arcs, Index columns, Index width, std::optional<double> axis_column,
                std::span<float> offsets);

}  // namespace ctrecon
