#pragma once

// Describes the beam of each view about the axis of a scan, wherever that axis lies.

#include <Eigen/Geometry>
#include <optional>

#include "geometry/scan_axis.hpp"

namespace ctrecon {

/// The rays of one view. Pixel i extends from i to i + 1.
class Frustum {
 public:
  Frustum(const Geometry& geometry, const View& view, const ScanAxis& axis);

  /// Returns 0 if the detector's rows run across the axis, and 1 if its columns do.
  int across_axis() const { return across_axis_; }
  /// Returns the distance in mm from the axis to the farther side of the beam.
  double half_width() const { return half_size_ + std::abs(offset_); }
  /// Returns false for the first (0) or the last (1) side of an offset detector, if that is the one near the axis.
  bool is_outer_side(int side) const { return (side == 0 ? -offset_ : offset_) > -0.1 * half_size_; }
  /// Returns the distance in mm from the source to the axis, which is infinite in a parallel beam.
  double source_distance() const { return source_distance_; }

  /// Returns the box of the rays, as far as they run within `radius` of the axis in the direction of the beam.
  Eigen::AlignedBox3d box_within(double radius) const;

  /// The rectangle on which a cell of space falls, in pixels.
  struct Image {
    Eigen::Array2d center;
    Eigen::Array2d half;
  };

  /// Returns nothing for a cell near the plane of the source or behind it.
  std::optional<Image> image_of(const Eigen::Vector3d& center, const Eigen::Array3d& sides) const;

 private:
  double depth_at(double distance) const { return 1 + distance / source_distance_; }

  Eigen::Array2d size_;
  double source_distance_;
  /// The point at which the middle ray passes the axis.
  Eigen::Vector3d origin_;
  /// The columns are a column step and a row step at that point, and the direction of the middle ray.
  Eigen::Matrix3d frame_;
  Eigen::Matrix3d inverse_;
  int across_axis_;
  /// The beam's half size across the axis, and the distance from the axis to its middle, in mm.
  double half_size_;
  double offset_;
  /// The sine of the angle between the middle ray and the axis.
  double steepness_;
};

}  // namespace ctrecon
