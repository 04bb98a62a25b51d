#pragma once

#include <vector>

#include "ctrecon/run.hpp"
#include "engine/streams.hpp"
#include "fdk/normalization.hpp"

namespace ctrecon {

/// Cuts a box into bands of whole rows that take little memory and split no compressed chunk, frames in order.
std::vector<Box> blocks_to_read(const Source& stack, const Box& box);

/// The mean over a stack's frames, [row, column].
std::vector<float> mean_frame(const Source& stack, const Shape& shape);

/// gain = 1 / (flat - dark), for two images of one size. A pixel whose flat is not above its dark is dead: a notice
/// counts those, and InputError is thrown if they are the majority.
Normalization flat_field(std::vector<float> flat, std::vector<float> dark, const NoticeCallback& on_notice);

}  // namespace ctrecon
