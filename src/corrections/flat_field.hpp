#pragma once

#include <vector>

#include "corrections/normalization.hpp"
#include "ctrecon/run.hpp"
#include "engine/streams.hpp"

namespace ctrecon {

/// The mean over some whole frames of a stack, [row, column].
std::vector<float> mean_frame(const Source& stack, const Box& frames);

/// gain = 1 / (flat - dark), for two images of one size. A pixel is dead if its flat is not above its dark, or if
/// that signal is under a quarter or over four times its neighbours'. A notice counts those, and InputError is
/// thrown if they are the majority.
Normalization flat_field(std::vector<float> flat, std::vector<float> dark, Index columns,
                         const NoticeCallback& on_notice);

}  // namespace ctrecon
