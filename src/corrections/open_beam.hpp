#pragma once

#include "base/stop_token.hpp"
#include "corrections/corrected_source.hpp"

namespace ctrecon {

/// The tile of the detector, a sixteenth of it each way, that stays the brightest in some views spread over the
/// scan.
Box find_open_beam(const CorrectedSource& scan, const StopToken& stop);

/// The line integral of a region in each of these views: the mean of the middle half of its pixels.
std::vector<float> levels_in(const CorrectedSource& scan, const Box& region, const std::vector<Index>& views,
                             const StopToken& stop);

/// How many views suffice to judge the open beam as a whole.
inline constexpr Index kOpenBeamViews = 16;

}  // namespace ctrecon
