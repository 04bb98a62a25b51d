#pragma once

#include "ctrecon/geometry.hpp"

namespace ctrecon {

/// A view seen from its source, with the components: toward the axis, along the orbit, along z. In mm.
/// A parallel beam gets a source so far away that no float can tell.
struct SourceFrame {
  SourceFrame(const View& view, Beam beam);

  /// The tangent of a ray's fan angle. `column` and `row` count from the detector's middle.
  double fan_tangent(double column, double row) const;

  double radius;  ///< from the source to the axis
  Eigen::Vector3d middle_ray;
  Eigen::Vector3d column_step;
  Eigen::Vector3d row_step;
};

/// How far the views rise along the axis, in mm. 0 unless that makes a helix.
double helix_travel(const Geometry& geometry);

/// One view's detector, scaled down to the axis. In mm.
struct ImageOnAxis {
  ImageOnAxis(const View& view, Beam beam);

  double pixel_width;
  double pixel_height;
  double middle_z;
};

/// How far the detector reaches to either side of the axis in every view, as tangents of fan angles.
struct Fan {
  /// Throws InputError if the axis is not on the detector.
  explicit Fan(const Geometry& geometry);

  double wide;               ///< to the outer edge of the wider side's middle row
  double narrow;             ///< the same on the other side
  double overlap;            ///< to the nearer corner of the narrow side: both sides see the rays within it
  double pixel;              ///< one column
  double wide_sign;          ///< +1 if the wider side is that of positive fan angles, else -1
  bool wide_at_last_column;  ///< else at column 0
  double wide_radius;        ///< mm from the axis to the ray at `wide`
  double narrow_radius;
};

}  // namespace ctrecon
