#pragma once

#include <functional>
#include <vector>

#include "base/box.hpp"
#include "base/host_device.hpp"

namespace ctrecon {

class Geometry;
class Grid;
struct View;

/// The 3 x 4 projection matrix of one view. Each member is a linear form: it holds the a, b, c and d of a x + b y +
/// c z + d. Voxel (x, y, z) projects onto the pixel (column / depth, row / depth). The depth is the voxel's
/// distance from the source along the detector's normal, divided by the view's unit of depth. In a parallel beam
/// the depth is 1.
///
/// Voxels and pixels count from the middle_index() of their axis. This keeps float32 coordinates small, and makes
/// them independent of how a job is split.
template <class Real>
struct ViewMatrix {
  Real column[4];
  Real row[4];
  Real depth[4];
};

constexpr Index middle_index(Range axis) { return axis.size() / 2; }

/// Returns how far middle_index() lies past the true middle of the axis, in voxels or pixels.
constexpr double middle_offset(Range axis) { return axis.size() % 2 == 0 ? 0.5 : 0; }

ViewMatrix<float> rounded(const ViewMatrix<double>& matrix);

/// A cylinder along z, in voxel indices. The default cylinder contains every voxel.
struct Cylinder {
  double center_x = 0;
  double center_y = 0;
  double scale_x = 0;  ///< the voxel size divided by the radius
  double scale_y = 0;

  CTRECON_HOST_DEVICE bool contains(double x, double y) const {
    const double across_x = (x - center_x) * scale_x;
    const double across_y = (y - center_y) * scale_y;
    return across_x * across_x + across_y * across_y <= 1;
  }
  bool touches(const Box& voxels) const;
};

/// The pixels that interpolation reads for a box of voxels in one view.
struct Shadow {
  Range columns;
  Range rows;
};

/// The projection of a grid's voxels onto the detector, for each view of a scan.
struct Perspective {
  Perspective() = default;
  /// `depth_unit` returns a view's unit of depth in mm. It should be near the distance from the source to the
  /// voxels, so that depths are near 1.
  Perspective(const Geometry& geometry, const Grid& grid,
              const std::function<double(const View&, const Grid&)>& depth_unit);

  /// Returns whether all voxels lie well in front of the source. Both shadow() and the kernels rely on that.
  bool lies_ahead(Index view) const;
  /// Returns the pixels that `voxels` need, clipped to `columns` and to `sampled_rows`. The result includes a
  /// margin for the kernels' float32 rounding.
  Shadow shadow(Index view, const Box& voxels, Range columns) const;
  /// Returns the slices of `voxels` in which some voxel may fall on `rows` in one of the views.
  Range slices_seen(Range views, Range rows, const Box& voxels) const;

  Box volume;
  Range detector_columns;
  Range detector_rows;
  /// The rows that hold values. They are the detector's rows, and any copies of the first and the last beyond them.
  Range sampled_rows;
  std::vector<ViewMatrix<double>> matrices;
};

}  // namespace ctrecon
