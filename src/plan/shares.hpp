#pragma once

#include <span>
#include <vector>

#include "base/box.hpp"

namespace ctrecon {

/// Slabs are cut at multiples of this many slices where the balance allows. It is the shorter run along z that the
/// GPU kernels process efficiently.
inline constexpr Index kSlabGrain = 4;

/// Returns one box for each weight, with a size in proportion to the weight. Together the boxes cover `output`
/// exactly. They are slabs along z if there are enough slices. Some boxes are empty if the output has too few
/// values.
std::vector<Box> share_out(const Box& output, std::span<const double> weights);

}  // namespace ctrecon
