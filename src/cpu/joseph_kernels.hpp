#pragma once

// The SIMD loops of Joseph's projector and its adjoint. Each call runs on one thread.

#include "cpu/paired_brick.hpp"
#include "geometry/tracing.hpp"

namespace ctrecon::cpu {

/// Selects the rays in one view's window whose main axis is that of a brick.
struct BrickRays {
  const RayFrame& frame;
  const TracedView& view;
  Window window;
  /// The result of TracedView::starts_near() for the brick.
  bool starts_near;
};

/// Adds each ray's line integral through the brick to its pixel. The first view of `pixels` is that of the rays.
void project_brick(const BrickRays& rays, const PairedBrick& brick, const Block<float>& pixels);

/// Applies the transpose of project_brick(). It also adds to the brick's border.
void backproject_brick(const BrickRays& rays, const PairedBrick& brick, const Block<const float>& pixels);

}  // namespace ctrecon::cpu
