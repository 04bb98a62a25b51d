#pragma once

#include <vector>

#include "corrections/normalization.hpp"
#include "ctrecon/run.hpp"
#include "engine/streams.hpp"

namespace ctrecon {

/// Returns the mean of some whole frames of a stack, as [row, column].
std::vector<float> mean_frame(const Source& stack, const Box& frames);

/// Returns the flat-field normalization, with gain = 1 / (flat - dark), for two images of one size. A pixel is dead
/// if its flat is not above its dark, or if its signal is below a quarter of its neighbours' or above four times
/// theirs. A notice counts the dead pixels, and the function throws InputError if they are the majority.
Normalization flat_field(std::vector<float> flat, std::vector<float> dark, Index columns,
                         const NoticeCallback& on_notice);

}  // namespace ctrecon
