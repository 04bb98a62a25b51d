#pragma once

#include <array>
#include <vector>

#include "geometry/window.hpp"

namespace ctrecon {

/// Every voxel with a weight lies within this many voxels of a point of the ray, along each axis.
inline constexpr float kRayReach = 1.5F;

/// All that the projectors need to know about one view.
struct TracedView {
  /// Returns the pixels of `within` whose rays may meet one of the voxels.
  Window window(const Box& voxels, const Window& within) const;
  /// Returns a box within `voxels` that holds every voxel which the rays of these pixels may meet.
  Box voxels_met(const Window& pixels, const Box& voxels) const;
  /// Returns false if these voxels lie far enough ahead of the source that RayStart::cover is always 1.
  bool starts_near(const Box& voxels) const;

  ViewRays rays;
  ShadowBounds shadow;
  /// For each main axis, a window that holds all rays with that main axis, and the slice in which they start.
  std::array<Window, 3> by_axis;
  std::array<RayStart, 3> starts;
};

/// How a scan's rays run through a grid's voxels.
struct Tracing {
  Tracing() = default;
  Tracing(const Geometry& geometry, const Grid& grid);

  RayFrame frame{};
  /// For each axis, whether it may be the main axis of any ray of the whole scan.
  std::array<bool, 3> axes{};
  std::vector<TracedView> views;
};

/// Returns the columns and the rows of a box of projections.
Window window_of(const Box& pixels);
Window intersection(const Window& a, const Window& b);

/// Returns the smallest box that holds the windows which `window_in` gives for each of the views.
template <class WindowIn>
Box box_of_windows(Range views, WindowIn window_in) {
  Box box;
  for (Index view = views.begin; view < views.end; ++view) {
    const auto window = window_in(view);
    box =
        hull(box, {{window.column_begin, window.column_end}, {window.row_begin, window.row_end}, {view, view + 1}});
  }
  return box;
}

}  // namespace ctrecon
