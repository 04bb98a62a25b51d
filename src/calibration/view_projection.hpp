#pragma once

#include "base/box.hpp"
#include "geometry/beam.hpp"
#include "geometry/curved_detector.hpp"

namespace ctrecon {

/// Relates points of the object to pixels in one view of any geometry. A pixel is a column and a row, which count
/// from the detector's first.
class ViewProjection {
 public:
  ViewProjection(const Geometry& geometry, Index view)
      : view_(geometry.views()[view]),
        is_parallel_(is_parallel(geometry.beam())),
        detector_(view_, geometry.detector_radius()),
        middle_(middle_of(geometry.columns()), middle_of(geometry.rows())) {
    const Eigen::Vector3d third = is_parallel_ ? view_.source : detector_.outward;
    to_column_ = view_.row_step.cross(third) / view_.row_step.cross(third).dot(view_.column_step);
    to_row_ = view_.column_step.cross(third) / view_.column_step.cross(third).dot(view_.row_step);
  }

  const View& view() const { return view_; }

  /// Returns the vector from the source to a point, or the direction of a parallel beam.
  Eigen::Vector3d ray_to(const Eigen::Vector3d& point) const {
    return is_parallel_ ? view_.source : Eigen::Vector3d(point - view_.source);
  }

  /// Returns the place of a pixel in the object's frame.
  Eigen::Vector3d point_of(const Eigen::Vector2d& pixel) const {
    const Eigen::Vector2d from_middle = pixel - middle_;
    return view_.source + detector_.ray(from_middle.x(), from_middle.y());
  }

  /// Returns whether a point lies on the detector's side of the source, so that it has a pixel.
  bool faces(const Eigen::Vector3d& point) const {
    return is_parallel_ || detector_.outward.dot(point - view_.source) > 0;
  }

  /// Returns the pixel onto which a point projects. It may lie beyond the detector's edges.
  Eigen::Vector2d pixel_of(const Eigen::Vector3d& point) const {
    const Eigen::Vector3d hit = is_parallel_
                                    ? Eigen::Vector3d(point - view_.detector_middle)
                                    : Eigen::Vector3d(unrolled(point - view_.source) - detector_.middle_ray);
    return middle_ + Eigen::Vector2d(to_column_.dot(hit), to_row_.dot(hit));
  }

 private:
  /// Returns the vector from the source to the place on the unrolled detector at which a ray ends.
  Eigen::Vector3d unrolled(const Eigen::Vector3d& ray) const {
    const double depth = detector_.outward.dot(ray);
    if (detector_.curvature == 0) return detector_.distance / depth * ray;
    // The cylinder's axis lies `offset` ahead of the source, and the law of sines gives the angle about it.
    const double radius = 1 / detector_.curvature;
    const double offset = detector_.distance - radius;
    const double side = detector_.across.dot(ray);
    const double fan_angle = std::atan2(side, depth);
    const double bend = fan_angle + std::asin(std::clamp(offset / radius * std::sin(fan_angle), -1.0, 1.0));
    const Eigen::Vector3d up = ray - depth * detector_.outward - side * detector_.across;
    return detector_.distance * detector_.outward + radius * bend * detector_.across +
           (offset + radius * std::cos(bend)) / depth * up;
  }

  View view_;
  bool is_parallel_;
  CurvedDetector detector_;
  Eigen::Vector2d middle_;
  /// The dot products of these with a vector in the detector's plane are its columns and its rows.
  Eigen::Vector3d to_column_;
  Eigen::Vector3d to_row_;
};

}  // namespace ctrecon
