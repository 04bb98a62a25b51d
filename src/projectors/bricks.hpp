#pragma once

// A projection and its adjoint are sums over their input, so a step can be a brick of any size. The brick depends
// on neither the part nor the views in use, so one set of buffers serves all calls.

#include "geometry/box_samples.hpp"
#include "plan/job.hpp"

namespace ctrecon {

/// An operation whose steps are bricks of Buffers::width x Buffers::height x Buffers::layers values.
struct BrickOperation : Operation {
  /// Cuts the part's input into bricks. The first brick begins at the input's first corner.
  std::vector<StepInput> steps_of(const Buffers& buffers, const Part& part) const final;
  Index count_steps(const Buffers& buffers, const Box& input) const final;
};

inline Index brick_values(const Buffers& buffers) { return buffers.width * buffers.height * buffers.layers; }

inline Shape brick_shape(const Buffers& buffers) { return {buffers.layers, buffers.height, buffers.width}; }

struct BrickBounds {
  TextureExtent input;
  TextureExtent longest_sides;
  /// Larger bricks would save almost no time. The CPU takes a quarter of this number.
  Index most_values_on_gpu;
};

/// Sets the buffers to the largest brick that keeps within the bounds and leaves room for the tiles.
void choose_brick(const Job& job, const Budget& budget, const BrickBounds& bounds, Buffers& buffers);

/// Returns Operation::load for an adjoint, in which only the voxels that a view sees cost time, apart from the
/// search for them. `is_seen` takes a box of one voxel and a view.
template <class IsSeen>
double load_of_seen_voxels(const Box& voxels, Index views, IsSeen is_seen) {
  constexpr double kCostOfAMiss = 0.05;
  const double seen = fraction_where(voxels, views, [&](Index x, Index y, Index z, Index view) {
    return is_seen(Box{{x, x + 1}, {y, y + 1}, {z, z + 1}}, view);
  });
  return seen + kCostOfAMiss * (1 - seen);
}

}  // namespace ctrecon
