#pragma once

#include <array>
#include <vector>

#include "geometry/window.hpp"

namespace ctrecon {

/// Every voxel with a weight lies within this many voxels of a point of the ray, along each axis.
inline constexpr float kRayReach = 1.5F;

/// All that the projectors need to know about one view.
struct TracedView {
  /// The pixels of `within` whose rays may add one of the voxels.
  Window window(const Box& voxels, const Window& within) const;
  /// Those of `voxels` that the rays of the pixels may add, and some more.
  Box voxels_met(const Window& pixels, const Box& voxels) const;
  /// False if all that rays add of these voxels lies ahead of the source, so that RayStart::cover is 1.
  bool starts_near(const Box& voxels) const;

  ViewRays rays;
  ShadowBounds shadow;
  /// By main axis: a window that holds every ray with that one, and where they start.
  std::array<Window, 3> by_axis;
  std::array<RayStart, 3> starts;
};

/// How a scan's rays run through a grid's voxels.
struct Tracing {
  Tracing() = default;
  Tracing(const Geometry& geometry, const Grid& grid);

  RayFrame frame{};
  /// Whether any ray of the whole scan may have that main axis.
  std::array<bool, 3> axes{};
  std::vector<TracedView> views;
};

/// The columns and rows of a box of projections.
Window window_of(const Box& pixels);
Window intersection(const Window& a, const Window& b);

}  // namespace ctrecon
