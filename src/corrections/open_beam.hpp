#pragma once

#include "base/stop_token.hpp"
#include "corrections/corrected_source.hpp"

namespace ctrecon {

/// Finds a region of air. It cuts the detector into 16 x 16 tiles, and returns the tile that stays the brightest in
/// several views spread over the scan.
Box find_open_beam(const CorrectedSource& scan, const StopToken& stop);

/// Returns the line integral of a region in each listed view, as the interquartile mean of its pixels.
std::vector<float> levels_in(const CorrectedSource& scan, const Box& region, const std::vector<Index>& views,
                             const StopToken& stop);

/// Returns whether one half of a region is clearly darker than the other, from left to right. Air is even, and the
/// shadow of an object that covers the whole detector deepens toward the middle.
bool has_slope(const CorrectedSource& scan, const Box& region, const StopToken& stop);

/// The number of views from which the level of the open beam is judged for the whole scan.
inline constexpr Index kOpenBeamViews = 16;

}  // namespace ctrecon
