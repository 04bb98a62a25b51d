#pragma once

#include <vector>

#include "ctrecon/run.hpp"
#include "engine/streams.hpp"
#include "fdk/normalization.hpp"

namespace ctrecon {

/// The mean over a stack's frames, [row, column]. It holds one frame at a time.
std::vector<float> mean_frame(const Source& stack, const Shape& shape);

/// gain = 1 / (flat - dark), for two images of one size. A pixel whose flat is not above its dark is dead: a notice
/// counts those, and InputError is thrown if they are the majority.
Normalization flat_field(std::vector<float> flat, std::vector<float> dark, const NoticeCallback& on_notice);

}  // namespace ctrecon
