#include "reference/voxel_weights.hpp"

#include "base/units.hpp"

namespace ctrecon::reference {
namespace {

double depth_of(const Eigen::Vector3d& point, double angle, double curvature) {
  return 1 + curvature * (point.y() * std::cos(angle) - point.x() * std::sin(angle));
}

/// Returns a ray's weight before it is divided by the sum.
double tapered(const HelixFit& helix, double angle, const Eigen::Vector3d& point) {
  const double source = helix.middle_height + helix.feed * degrees(angle - helix.span.middle()) / 360;
  const double on_axis = (point.z() - source) / depth_of(point, angle, helix.curvature);
  const double from_edge = std::min(on_axis - helix.window.low, helix.window.high - on_axis);
  const double from_end = std::min(angle - helix.span.low, helix.span.high - angle);
  return smooth_step(from_edge / (0.15 * helix.window.size())) * std::clamp(degrees(from_end) / 10, 0.0, 1.0);
}

/// Returns the heights at a distance from the axis that all views of an ideal circle see.
Interval seen_by(const Geometry& circle, double radius) {
  const View& view = circle.views().front();
  const Interval on_axis = heights_seen(circle, view);
  const double nearness = circle.beam() == Beam::parallel ? 0 : radius / view.source.head<2>().norm();
  return {on_axis.low + std::abs(on_axis.low - view.source.z()) * nearness,
          on_axis.high - std::abs(on_axis.high - view.source.z()) * nearness};
}

}  // namespace

double helix_weight(const HelixFit& helix, double angle, const Eigen::Vector3d& point) {
  const double own = tapered(helix, angle, point);
  if (own == 0) return 0;
  const double fan_angle = std::atan2(helix.curvature * (point.x() * std::cos(angle) + point.y() * std::sin(angle)),
                                      depth_of(point, angle, helix.curvature));
  const int turns = static_cast<int>(degrees(helix.span.size()) / 360) + 2;
  double all = 0;
  for (int turn = -turns; turn <= turns; ++turn) {
    all += tapered(helix, angle + radians(360.0 * turn), point) +
           tapered(helix, angle + radians(360.0 * turn + 180) - 2 * fan_angle, point);
  }
  return own / all;
}

double stack_share(const std::vector<Geometry>& circles, std::size_t circle, const Eigen::Vector3d& point) {
  const auto share_from = [&](std::size_t upper) -> double {
    if (upper == 0 || upper == circles.size()) return upper == 0 ? 1 : 0;
    const double begin = seen_by(circles[upper], point.head<2>().norm()).low;
    const double end = seen_by(circles[upper - 1], point.head<2>().norm()).high;
    const double pixel = ImageOnAxis(circles[0].views()[0], circles[0].beam()).pixel_height;
    return smooth_step(0.5 + (point.z() - (begin + end) / 2) / std::max(end - begin, pixel));
  };
  return share_from(circle) - share_from(circle + 1);
}

}  // namespace ctrecon::reference
