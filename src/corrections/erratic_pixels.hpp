#pragma once

#include <span>
#include <vector>

#include "corrections/stripe_profile.hpp"

namespace ctrecon {

/// Returns the gain of each pixel that stands out alone, by no more than `highest`, and 0 in the other columns.
/// Unlike the search for steps, it needs no even flanks, which the `profile` of the gains lacks where edges of the
/// object pass. `scatter` is the standard deviation by which the gains of ordinary pixels differ.
std::vector<float> find_single_gains(std::span<const float> arcs, const StripeProfile& profile,
                                     std::span<const float> scatter, float highest);

/// Returns the columns of the pixels that no offset and slope can correct, because they are stuck, flicker or are
/// far from linear. No two of them are neighbours, and none is at an end of the row. `arcs` is [arc][column], and
/// `evened` is the same after the slopes have been corrected.
std::vector<Index> find_erratic_pixels(std::span<const float> arcs, std::span<const float> evened, Index columns);

}  // namespace ctrecon
