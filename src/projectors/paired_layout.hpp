#pragma once

// The sizes of the bricks in which the CPU follows Joseph's rays; see cpu/paired_brick.hpp. Each thread has one
// brick, and the planner counts their memory from the same numbers.

#include "base/box.hpp"
#include "geometry/ray.hpp"

namespace ctrecon {

/// The voxels of a brick along its main axis, and along the two axes that across() gives.
using BrickSides = std::array<Index, 3>;

/// The lines of a few slices of such a brick fit the L1 cache, and the whole brick takes about 1 MiB. Smaller
/// bricks would cut the rays more often, and each piece of a ray has to be set up.
inline constexpr BrickSides kLargestPairedBrick{32, 128, 32};

/// Returns the size of a brick's storage. Each slice has a border of one pair, and one more pair follows the last.
constexpr Index paired_floats(const BrickSides& sides) {
  return 2 * (sides[0] * (sides[1] + 2) * (sides[2] + 2) + 1);
}

/// Returns the sides of the largest brick within `voxels` that takes at most `floats`, or else of one voxel.
inline BrickSides paired_brick_sides(const Box& voxels, int axis, Index floats) {
  const Index all[] = {voxels.x.size(), voxels.y.size(), voxels.z.size()};
  BrickSides sides{all[axis], all[across(axis, 0)], all[across(axis, 1)]};
  for (int i = 0; i < 3; ++i) sides[i] = std::min(sides[i], kLargestPairedBrick[i]);
  while (paired_floats(sides) > floats && std::ranges::max(sides) > 1) {
    Index& longest = *std::ranges::max_element(sides);
    longest = ceil_div(longest, 2);
  }
  return sides;
}

}  // namespace ctrecon
