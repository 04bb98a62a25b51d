#include "fdk/circles.hpp"

#include "base/notice.hpp"
#include "fdk/mask.hpp"
#include "fdk/orbit.hpp"
#include "geometry/beam.hpp"
#include "options/messages.hpp"

namespace ctrecon {
namespace {

double mean_height(const Trajectory& trajectory, const ViewList& views) {
  double sum = 0;
  for (const Index view : views) sum += trajectory.heights[view];
  return sum / static_cast<double>(views.size());
}

}  // namespace

Circles::Circles(const Trajectory& trajectory) : trajectory(trajectory), views(trajectory.circles) {
  const Geometry& real = trajectory.geometry;
  if (views.empty()) views.push_back(all_views(real.shape()[0]));
  if (real.detector_radius() > 0 || largest_skew(real) > kMostSkewAlongRows) {
    // The virtual detector of a parallel beam stays at one height in each circle, however the real one is shifted.
    std::vector<double> levels = trajectory.heights;
    for (const ViewList& circle : views) {
      const double height = mean_height(trajectory, circle);
      for (const Index view : circle) levels[view] = is_parallel(real.beam()) ? height : levels[view];
    }
    detector.emplace(real, levels);
  }
  for (const ViewList& circle : views) coverages.emplace_back(with_only(filtered(), circle));
}

double Circles::radius() const {
  return std::ranges::min_element(coverages, {}, &Coverage::field_of_view_radius)->field_of_view_radius();
}

Stack::Stack(const Circles& circles, const NoticeCallback& on_notice) {
  const Geometry& geometry = circles.filtered();
  const View& first = geometry.views().front();
  curvature_ = is_parallel(geometry.beam()) ? 0 : 1 / first.source.head<2>().norm();
  pixel_height_ = ImageOnAxis(first, geometry.beam()).pixel_height;
  frame_ = Eigen::Scaling(curvature_, curvature_, 1.0) * Eigen::Affine3d(circles.trajectory.to_axis_frame);
  double widest_step = 0;
  for (const ViewList& circle : circles.views) {
    const double height = mean_height(circles.trajectory, circle);
    if (!heights_.empty()) widest_step = std::max(widest_step, height - heights_.back());
    heights_.push_back(height);
    for (const Index view : circle) {
      const Interval seen = heights_seen(geometry, geometry.views()[view]);
      window_.keep_within({seen.low - height, seen.high - height});
    }
  }
  // The heights that all views of a circle see become fewer with the distance from the axis.
  const double loss_per_mm = (std::abs(window_.low) + std::abs(window_.high)) * curvature_;
  const double overlap = window_.size() - widest_step;
  if (overlap >= loss_per_mm * circles.radius() - pixel_height_) return;
  warn(on_notice,
       format_message(
           "the circles lie up to {:.4g} mm apart, and each sees {:.4g} mm of the axis, so {}; expect values "
           "that are too low at the seams, and check `stack_step`",
           widest_step, window_.size(),
           overlap > 0 ? fmt::format("they overlap only within {:.4g} mm of it", overlap / loss_per_mm)
                       : "they do not overlap"));
}

StackBlend Stack::blend_of(std::size_t circle) const {
  const auto height = [&](std::size_t i) { return static_cast<float>(heights_[i]); };
  return {.least_overlap = static_cast<float>(pixel_height_),
          .below = circle > 0 ? height(circle - 1) : -StackBlend::kFarAway,
          .own = height(circle),
          .above = circle + 1 < heights_.size() ? height(circle + 1) : StackBlend::kFarAway,
          .window_low = static_cast<float>(window_.low),
          .window_high = static_cast<float>(window_.high)};
}

SeenRegion Stack::region(const Circles& circles) const {
  SeenRegion region{circles.radius()};
  for (const double angle : circles.coverages.front().angles)
    region.add_edge(angle, curvature_, heights_.front(), window_, 1);
  for (const double angle : circles.coverages.back().angles)
    region.add_edge(angle, curvature_, heights_.back(), window_, -1);
  return region;
}

}  // namespace ctrecon
