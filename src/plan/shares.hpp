#pragma once

#include <span>
#include <vector>

#include "base/box.hpp"

namespace ctrecon {

/// Slabs are cut at multiples of this where the balance allows: it is a kernel's shorter run along z.
inline constexpr Index kSlabGrain = 4;

/// One box for each weight, in proportion to it; together they cover `output` exactly. They are slabs along z
/// where there are enough slices. A box is empty if there are too few values to go round.
std::vector<Box> share_out(const Box& output, std::span<const double> weights);

}  // namespace ctrecon
