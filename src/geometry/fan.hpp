#pragma once

#include "ctrecon/geometry.hpp"
#include "ctrecon/grid.hpp"

namespace ctrecon {

// Everything in this file takes the rotation axis to be z. Trajectory gives any scan in such a frame.

/// A view in a frame whose origin is the source. The components point toward the rotation axis, along the orbit and
/// along z, and are in mm. A parallel beam gets a source so far away that float32 cannot resolve the divergence.
struct SourceFrame {
  SourceFrame(const View& view, Beam beam);

  /// Returns the tangent of a ray's fan angle. `column` and `row` are in pixels from the detector's middle.
  double fan_tangent(double column, double row) const;

  double radius;  ///< from the source to the axis
  double source_height;
  Eigen::Vector3d middle_ray;  ///< from the source to the detector's middle
  Eigen::Vector3d column_step;
  Eigen::Vector3d row_step;
};

/// Returns how far the views travel along the rotation axis, in mm. Returns 0 if the travel is too small for a
/// helical scan.
double helix_travel(const Geometry& geometry);

/// One view's detector, projected back onto the rotation axis. The members are the size of a pixel there, and the
/// height of the detector's middle. All are in mm.
struct ImageOnAxis {
  ImageOnAxis(const View& view, Beam beam);

  double pixel_width;
  double pixel_height;
  double middle_z;
};

/// How far the detector reaches to either side of the rotation axis. Each reach is the tangent of a fan angle, and
/// is the smallest over all views. The two sides differ if the detector is offset, as in a half-fan scan.
struct Fan {
  /// Throws InputError if the rotation axis does not project onto every row in every view.
  explicit Fan(const Geometry& geometry);

  double wide;               ///< the reach of the middle row on the wider side, to its outer edge
  double narrow;             ///< the reach of the middle row on the narrower side
  double overlap;            ///< the reach of the narrow side's nearer corner; both sides see rays within it
  double pixel;              ///< the width of one column, as a difference of tangents
  double wide_sign;          ///< +1 if the wider side has positive fan angles, and -1 otherwise
  bool wide_at_last_column;  ///< false if the wider side ends at column 0
  double wide_radius;        ///< the distance in mm from the axis to the ray at `wide`
  double narrow_radius;      ///< the distance in mm from the axis to the ray at `narrow`
};

}  // namespace ctrecon
