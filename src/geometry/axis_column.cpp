#include "geometry/axis_column.hpp"

#include <Eigen/Geometry>
#include <cmath>

#include "base/box.hpp"
#include "ctrecon/errors.hpp"
#include "geometry/beam.hpp"
#include "geometry/point_image.hpp"
#include "geometry/scan_axis.hpp"

namespace ctrecon {
namespace {

Eigen::Vector3d foot_on(const ScanAxis& axis, const Eigen::Vector3d& point) {
  return axis.point + axis.direction.dot(point - axis.point) * axis.direction;
}

/// Returns whether the detectors face `pivot` more squarely than they face the axis at the height of their source.
/// The answer is true for a laminography and false for a helix, however the detector is shifted or cropped.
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
  const ScanAxis axis(geometry);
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
