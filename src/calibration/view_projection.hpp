#pragma once

#include "base/box.hpp"
#include "geometry/beam.hpp"
#include "geometry/curved_detector.hpp"
#include "geometry/point_image.hpp"

namespace ctrecon {

/// Relates points of the object to pixels in one view of any geometry. A pixel is a column and a row, which count
/// from the detector's first.
class ViewProjection {
 public:
  /// The geometry must outlive this object.
  ViewProjection(const Geometry& geometry, Index view)
      : geometry_(&geometry),
        view_(geometry.views()[view]),
        is_parallel_(is_parallel(geometry.beam())),
        detector_(view_, geometry.detector_radius()),
        middle_(middle_of(geometry.columns()), middle_of(geometry.rows())) {}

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

  /// Returns the pixel onto which a point projects. It may lie beyond the detector's edges, and is NaN if the ray
  /// misses a cylindrical detector altogether.
  Eigen::Vector2d pixel_of(const Eigen::Vector3d& point) const {
    return middle_ + offset_of_image(*geometry_, view_, point);
  }

 private:
  const Geometry* geometry_;
  View view_;
  bool is_parallel_;
  CurvedDetector detector_;
  Eigen::Vector2d middle_;
};

}  // namespace ctrecon
