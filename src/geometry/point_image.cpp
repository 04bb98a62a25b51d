#include "geometry/point_image.hpp"

#include <Eigen/Geometry>
#include <cmath>

#include "geometry/beam.hpp"
#include "geometry/curved_detector.hpp"

namespace ctrecon {
namespace {

/// Takes a ray from the source to a cylindrical detector, and returns the ray to the same pixel of the unrolled
/// detector.
Eigen::Vector3d ray_to_unrolled_pixel(const View& view, double radius, const Eigen::Vector3d& ray) {
  const CurvedDetector detector(view, radius);
  const Eigen::Vector2d level(detector.across.dot(ray), detector.outward.dot(ray));
  const Eigen::Vector2d center(0, detector.distance - radius);
  const double nearest = level.dot(center) / level.squaredNorm();
  const double reach =
      nearest + std::sqrt((radius * radius - (nearest * level - center).squaredNorm()) / level.squaredNorm());
  const Eigen::Vector2d spoke = reach * level - center;
  const Eigen::Vector3d up = view.row_step.normalized();
  return radius * std::atan2(spoke.x(), spoke.y()) * detector.across + detector.distance * detector.outward +
         reach * up.dot(ray) * up;
}

}  // namespace

Eigen::Vector2d offset_of_image(const Geometry& geometry, const View& view, const Eigen::Vector3d& point) {
  const bool parallel = is_parallel(geometry.beam());
  Eigen::Vector3d ray = parallel ? view.source : point - view.source;
  if (geometry.detector_radius() > 0) ray = ray_to_unrolled_pixel(view, geometry.detector_radius(), ray);
  const Eigen::Vector3d offset = (parallel ? point : view.source) - view.detector_middle;
  return Eigen::Vector2d(offset.dot(view.row_step.cross(ray)), offset.dot(ray.cross(view.column_step))) /
         ray.dot(view.column_step.cross(view.row_step));
}

}  // namespace ctrecon
