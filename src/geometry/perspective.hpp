#pragma once

#include <vector>

#include "base/box.hpp"
#include "base/host_device.hpp"

namespace ctrecon {

class Geometry;
class Grid;
struct View;

/// Each member holds a, b, c, d of a x + b y + c z + d. Voxel (x, y, z) falls on the pixel (column / depth,
/// row / depth), where depth is the distance from the source along the detector's normal, over the view's unit.
/// In a parallel beam it is 1.
/// Voxels and pixels count from middle_index() of their axis, which keeps float32 coordinates small and the same
/// under any split.
template <class Real>
struct ViewMatrix {
  Real column[4];
  Real row[4];
  Real depth[4];
};

constexpr Index middle_index(Range axis) { return axis.size() / 2; }

/// How far that index lies past the true middle.
constexpr double middle_offset(Range axis) { return axis.size() % 2 == 0 ? 0.5 : 0; }

ViewMatrix<float> rounded(const ViewMatrix<double>& matrix);

/// A cylinder along z, in voxel indices. The default one holds everything.
struct Cylinder {
  double center_x = 0;
  double center_y = 0;
  double scale_x = 0;  ///< radii a voxel
  double scale_y = 0;

  CTRECON_HOST_DEVICE bool contains(double x, double y) const {
    const double across_x = (x - center_x) * scale_x;
    const double across_y = (y - center_y) * scale_y;
    return across_x * across_x + across_y * across_y <= 1;
  }
  bool touches(const Box& voxels) const;
};

/// The cylinder of `radius` mm about the axis.
Cylinder cylinder_in(const Grid& grid, double radius);

/// The pixels that interpolation reads for a box of voxels in one view.
struct Shadow {
  Range columns;
  Range rows;
};

/// How a grid's voxels fall on a scan's pixels.
struct Perspective {
  Perspective() = default;
  /// `depth_unit` gives a view's unit in mm, which should be near its distance from the voxels.
  Perspective(const Geometry& geometry, const Grid& grid, double (*depth_unit)(const View&, const Grid&));

  /// Whether all voxels lie well ahead of the source, which shadow() and the kernels rely on.
  bool lies_ahead(Index view) const;
  /// Cut to `columns` and to the scan's rows. It allows for a kernel's float32 rounding.
  Shadow shadow(Index view, const Box& voxels, Range columns) const;

  Box volume;
  Range detector_columns;
  Range detector_rows;
  std::vector<ViewMatrix<double>> matrices;
};

}  // namespace ctrecon
