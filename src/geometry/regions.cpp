#include "geometry/regions.hpp"

#include <Eigen/Geometry>

#include "geometry/beam.hpp"

namespace ctrecon {
namespace {

/// A pixel takes its value from rays up to this many pixels from its center, if the detector is resampled.
constexpr int kPixelReach = 2;

/// Returns how far the middle of a range lies from the middle of `count` elements.
double shift_of_middle(Range range, Index count) {
  return static_cast<double>(range.begin) + middle_of(range.size()) - middle_of(count);
}

Window with_reach(const Window& window) {
  return {window.column_begin - kPixelReach, window.column_end + kPixelReach, window.row_begin - kPixelReach,
          window.row_end + kPixelReach};
}

}  // namespace

Geometry part_of(const Geometry& geometry, const Box& pixels) {
  std::vector<View> views(geometry.views().begin() + pixels.z.begin, geometry.views().begin() + pixels.z.end);
  for (View& view : views) {
    view.detector_middle += shift_of_middle(pixels.x, geometry.columns()) * view.column_step +
                            shift_of_middle(pixels.y, geometry.rows()) * view.row_step;
  }
  return geometry.with_views(pixels.y.size(), pixels.x.size(), std::move(views));
}

Grid part_of(const Grid& grid, const Box& voxels) {
  const Eigen::Vector3d shift(shift_of_middle(voxels.x, grid.size().x()),
                              shift_of_middle(voxels.y, grid.size().y()),
                              shift_of_middle(voxels.z, grid.size().z()));
  return {{voxels.x.size(), voxels.y.size(), voxels.z.size()},
          grid.voxel_size(),
          grid.center() + grid.axes() * shift.cwiseProduct(grid.voxel_size()),
          grid.rotation()};
}

Box voxels_met(const Geometry& geometry, const Box& pixels, const Grid& grid) {
  const Tracing tracing(geometry, grid);
  Box met;
  for (Index view = pixels.z.begin; view < pixels.z.end; ++view)
    met = hull(met, tracing.views[view].voxels_met(with_reach(window_of(pixels)), whole(grid.shape())));
  return met;
}

Box pixels_met(const Geometry& geometry, const Grid& grid, const Box& voxels) {
  const Tracing tracing(geometry, grid);
  const Box scan = whole(geometry.shape());
  const auto window_in = [&](Index view) {
    const Window window = tracing.views[view].window(voxels, with_reach(window_of(scan)));
    return window.empty() ? window : with_reach(window);
  };
  return intersection(box_of_windows(scan.z, window_in), scan);
}

Eigen::Array2d ray_spacing(const Geometry& geometry, const Grid& grid) {
  const Eigen::Vector3d up = grid.axes().col(2);
  Eigen::Array2d sum = Eigen::Array2d::Zero();
  for (const View& view : geometry.views()) {
    const Eigen::Vector3d normal = view.column_step.cross(view.row_step);
    const double shrink = is_parallel(geometry.beam()) ? 1
                                                       : normal.dot(grid.center() - view.source) /
                                                             normal.dot(view.detector_middle - view.source);
    const Eigen::Array2d pitch(view.column_step.norm(), view.row_step.norm());
    const bool is_transposed =
        std::abs(view.column_step.dot(up)) / pitch.x() > std::abs(view.row_step.dot(up)) / pitch.y();
    sum += std::abs(shrink) * (is_transposed ? pitch.reverse().eval() : pitch);
  }
  return sum / static_cast<double>(geometry.views().size());
}

}  // namespace ctrecon
