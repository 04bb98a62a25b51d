#include "geometry/axis_column.hpp"

#include <Eigen/Geometry>
#include <cmath>

#include "base/box.hpp"
#include "ctrecon/errors.hpp"
#include "geometry/beam.hpp"
#include "geometry/curved_detector.hpp"
#include "geometry/frustum.hpp"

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

/// Returns the column and the row at which a point appears, counted from the detector's middle.
Eigen::Vector2d offset_of_image(const Geometry& geometry, const View& view, const Eigen::Vector3d& point) {
  const bool parallel = is_parallel(geometry.beam());
  Eigen::Vector3d ray = parallel ? view.source : point - view.source;
  if (geometry.detector_radius() > 0) ray = ray_to_unrolled_pixel(view, geometry.detector_radius(), ray);
  const Eigen::Vector3d offset = (parallel ? point : view.source) - view.detector_middle;
  return Eigen::Vector2d(offset.dot(view.row_step.cross(ray)), offset.dot(ray.cross(view.column_step))) /
         ray.dot(view.column_step.cross(view.row_step));
}

Eigen::Vector3d foot_on(const ScanAxis& axis, const Eigen::Vector3d& point) {
  return axis.point + axis.direction.dot(point - axis.point) * axis.direction;
}

/// Returns whether the detectors face `pivot` more squarely than they face the axis at the height of their source.
/// That tells a laminography from a circle or a helix, however the detector is shifted or cropped.
bool beam_aims_at(const Geometry& geometry, const ScanAxis& axis, const Eigen::Vector3d& pivot) {
  double preference = 0;
  for (const View& view : geometry.views()) {
    const Eigen::Vector3d normal = view.column_step.cross(view.row_step);
    preference += std::abs(normal.dot((pivot - view.source).normalized())) -
                  std::abs(normal.dot((foot_on(axis, view.source) - view.source).normalized()));
  }
  return preference > 0;
}

Eigen::Vector2d mean_offset_of_central_ray(const Geometry& geometry) {
  const ScanAxis axis(geometry, Eigen::Vector3d::Zero());
  const Eigen::Vector3d pivot = foot_on(axis, Eigen::Vector3d::Zero());
  const bool passes_pivot = is_parallel(geometry.beam()) || beam_aims_at(geometry, axis, pivot);
  Eigen::Vector2d sum = Eigen::Vector2d::Zero();
  for (const View& view : geometry.views())
    sum += offset_of_image(geometry, view, passes_pivot ? pivot : foot_on(axis, view.source));
  if (!sum.allFinite())
    throw InputError("the rotation axis has no image on the detector in some views; check the scan's vectors");
  return sum / static_cast<double>(geometry.views().size());
}

}  // namespace

double axis_column(const Geometry& geometry) {
  return middle_of(geometry.columns()) + mean_offset_of_central_ray(geometry).x();
}

double axis_row(const Geometry& geometry) {
  return middle_of(geometry.rows()) + mean_offset_of_central_ray(geometry).y();
}

}  // namespace ctrecon
