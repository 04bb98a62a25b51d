#pragma once

#include <Eigen/Geometry>

#include "ctrecon/geometry.hpp"

namespace ctrecon {

/// The line about which a scan's source and detector turn, fitted from its vectors. An axis that lies within half a
/// pixel of z is taken to be exactly z.
struct ScanAxis {
  /// Where the views do not fix the point, it lies as near to `fallback` as they allow. If they do not move, the
  /// axis runs along z.
  explicit ScanAxis(const Geometry& geometry, const Eigen::Vector3d& fallback = Eigen::Vector3d::Zero());

  /// Returns the rigid motion that takes the axis to z. It turns as little as it can, and it takes the point of the
  /// axis that is nearest to the origin to the origin.
  Eigen::Isometry3d to_axis_frame() const;

  /// The point of the axis that is nearest to the rays through the detector's middle.
  Eigen::Vector3d point;
  /// A unit vector, whose largest component is positive.
  Eigen::Vector3d direction;
  /// True if the source goes round this axis on an arc of a circle, or if a parallel beam turns about it.
  bool is_fitted = false;
};

}  // namespace ctrecon
