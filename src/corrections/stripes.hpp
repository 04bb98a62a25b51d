#pragma once

#include <optional>
#include <span>
#include <vector>

#include "base/box.hpp"

namespace ctrecon {

/// The number of arcs into which the views are cut for find_stripes.
inline constexpr Index kStripeArcs = 40;

/// Finds the thin, wide and intensity-dependent stripes of one detector row. `arcs` is [arc][column], and holds the
/// mean line integral over each of up to kStripeArcs consecutive arcs of views. `axis_column` is where the rotation
/// axis crosses the row. A line integral p is corrected to p - (offset + slope p). Both are exactly 0 where nothing
/// stands out, and everywhere if there are fewer than 8 arcs or 16 columns. An erratic pixel gets the slope
/// kReplacedPixel.
void find_stripes(std::span<const float> arcs, Index columns, std::optional<double> axis_column,
                  std::span<float> offsets, std::span<float> slopes);

/// Returns only the offsets of the stripes that stand out and are up to `widest` columns wide.
std::vector<float> find_wide_stripes(std::span<const float> arcs, Index columns, Index widest,
                                     std::optional<double> axis_column);

}  // namespace ctrecon
