#include "geometry/trajectory.hpp"

#include <algorithm>
#include <array>

#include "base/units.hpp"
#include "geometry/beam.hpp"
#include "geometry/fan.hpp"

namespace ctrecon {
namespace {

/// Groups the views by their heights. Returns no groups unless each is a circle that lies clearly apart from the
/// others.
std::vector<ViewList> circles_of(const Geometry& geometry, const std::vector<double>& heights) {
  constexpr Index kLeastViews = 8;
  ViewList order = all_views(std::ssize(heights));
  std::ranges::stable_sort(order, {}, [&](Index view) { return heights[view]; });
  double widest_gap = 0;
  for (std::size_t i = 1; i < order.size(); ++i)
    widest_gap = std::max(widest_gap, heights[order[i]] - heights[order[i - 1]]);
  const double pixel = ImageOnAxis(geometry.views().front(), geometry.beam()).pixel_height;
  const double least_step = std::max(2 * pixel, widest_gap / 8);

  std::vector<ViewList> circles;
  for (std::size_t i = 0; i < order.size(); ++i) {
    if (i == 0 || heights[order[i]] - heights[order[i - 1]] > least_step) circles.emplace_back();
    circles.back().push_back(order[i]);
  }
  for (ViewList& circle : circles) {
    const double span = heights[circle.back()] - heights[circle.front()];
    std::ranges::sort(circle);
    if (std::ssize(circle) < kLeastViews || span > widest_gap || helix_travel(with_only(geometry, circle)) > 0)
      return {};
  }
  return circles;
}

}  // namespace

Geometry moved(const Geometry& geometry, const Eigen::Isometry3d& motion) {
  std::vector<View> views = geometry.views();
  const Eigen::Matrix3d turn = motion.linear();
  for (View& view : views) {
    view = {is_parallel(geometry.beam()) ? (turn * view.source).eval() : motion * view.source,
            motion * view.detector_middle, turn * view.column_step, turn * view.row_step};
  }
  return geometry.with_views(geometry.rows(), geometry.columns(), std::move(views));
}

Geometry with_only(const Geometry& geometry, const ViewList& views) {
  std::vector<View> picked(views.size());
  std::ranges::transform(views, picked.begin(), [&](Index view) { return geometry.views()[view]; });
  return geometry.with_views(geometry.rows(), geometry.columns(), std::move(picked));
}

Trajectory::Trajectory(const Geometry& in_world)
    : axis(in_world),
      to_axis_frame(axis.to_axis_frame()),
      geometry(moved(in_world, to_axis_frame)),
      travel(helix_travel(geometry)) {
  for (const View& view : geometry.views())
    heights.push_back(is_parallel(geometry.beam()) ? ImageOnAxis(view, geometry.beam()).middle_z : view.source.z());
  if (travels()) circles = circles_of(geometry, heights);
}

bool is_fan_beam(const Trajectory& trajectory, const Grid& grid) {
  const Geometry& geometry = trajectory.geometry;
  const bool lies_across_the_axis = trajectory.axis.direction.cross(grid.axes().col(2)).norm() < 1e-6;
  if (geometry.rows() > 1 || grid.size().z() > 1 || trajectory.travels() || !lies_across_the_axis) return false;
  const ImageOnAxis image(geometry.views().front(), geometry.beam());
  return std::abs((trajectory.to_axis_frame * grid.center()).z() - image.middle_z) <= image.pixel_height / 2;
}

Interval heights_seen(const Geometry& geometry, const View& view) {
  const SourceFrame frame(view, geometry.beam());
  std::array<double, 4> corners{};
  for (int i = 0; i < 4; ++i) {
    const Eigen::Vector3d step = (i % 2 - 0.5) * static_cast<double>(geometry.columns()) * frame.column_step +
                                 (i < 2 ? -0.5 : 0.5) * static_cast<double>(geometry.rows()) * frame.row_step;
    const Eigen::Vector3d ray = frame.middle_ray + step;
    corners[i] = frame.source_height + frame.radius * ray.z() / ray.x();
  }
  std::ranges::sort(corners);
  return {corners[1], corners[2]};
}

double largest_skew(const Geometry& in_axis_frame) {
  double sine = 0;
  for (const View& view : in_axis_frame.views()) {
    const SourceFrame frame(view, in_axis_frame.beam());
    sine = std::max(sine, std::abs(frame.middle_ray.normalized().cross(frame.column_step).normalized().y()));
  }
  return degrees(std::asin(std::min(sine, 1.0)));
}

double largest_detector_tilt(const Geometry& in_axis_frame) {
  double sine = 0;
  for (const View& view : in_axis_frame.views())
    sine = std::max(sine, std::abs(view.column_step.cross(view.row_step).normalized().z()));
  return degrees(std::asin(std::min(sine, 1.0)));
}

}  // namespace ctrecon
