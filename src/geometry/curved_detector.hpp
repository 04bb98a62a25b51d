#pragma once

#include <Eigen/Geometry>
#include <cmath>

#include "ctrecon/geometry.hpp"

namespace ctrecon {

/// Places the pixels of one view of a cone beam, whose detector is flat or cylindrical. A cylinder touches the
/// view's plane along the column line that lies nearest to the source. That line does not depend on which pixel is
/// the middle, so a view is cropped, binned or shifted as that of a flat detector is. Columns and rows count from
/// the detector's middle.
struct CurvedDetector {
  /// `radius` is Geometry::detector_radius().
  CurvedDetector(const View& view, double radius)
      : curvature(radius > 0 ? 1 / radius : 0), row_step(view.row_step), column_step(view.column_step) {
    const Eigen::Vector3d ray = view.detector_middle - view.source;
    outward = view.column_step.cross(view.row_step).normalized();
    if (outward.dot(ray) < 0) outward = -outward;
    across = view.row_step.cross(outward).normalized();
    if (across.dot(view.column_step) < 0) across = -across;
    distance = outward.dot(ray);
    pitch = across.dot(view.column_step);
    middle_arc = across.dot(ray);
    middle_ray = ray;
  }

  /// Returns the angle in radians by which the detector has turned at a column.
  double bend_at(double column) const { return curvature * (middle_arc + column * pitch); }
  /// Returns the vector from the source to a point of the detector.
  Eigen::Vector3d ray(double column, double row) const {
    Eigen::Vector3d unrolled = middle_ray + column * column_step + row * row_step;
    if (curvature == 0) return unrolled;
    const double bend = bend_at(column);
    return unrolled + ((std::sin(bend) - bend) * across + (std::cos(bend) - 1) * outward) / curvature;
  }
  /// Returns the angle in radians between `outward` and the plane of a column's rays.
  double fan_angle(double column) const {
    return std::atan2(across.dot(ray(column, 0)), outward.dot(ray(column, 0)));
  }

  /// The inverse of the radius, in 1/mm.
  double curvature;
  /// The plane's unit normal, which points away from the source, and the unit vector across the columns.
  Eigen::Vector3d outward;
  Eigen::Vector3d across;
  /// The distance from the source to the plane, the width of a column, and the arc from the touching line to the
  /// middle. All are in mm.
  double distance;
  double pitch;
  double middle_arc;
  /// The middle ray and the two steps are those of the detector once it is unrolled into a plane.
  Eigen::Vector3d middle_ray;
  Eigen::Vector3d row_step;
  Eigen::Vector3d column_step;
};

}  // namespace ctrecon
