#pragma once

// A piece of a footprint projection in the form that the kernels of both back ends take.

#include "geometry/block.hpp"
#include "geometry/voxel_shadow.hpp"

namespace ctrecon {

/// One launch takes at most this many views, as they must fit the 4 KB of a CUDA kernel's parameters.
inline constexpr Index kMaxFootprintViews = 64;
/// A GPU notes the largest magnitude in each slab of this many voxels along x, and along y.
inline constexpr Index kPeakSlabVoxels = 32;

/// Locates a box of upright pixels in a buffer of the layout [view, column, row].
struct ColumnLayout {
  /// The CPU's vectors and the GPU's copies take whole groups of this many rows.
  static constexpr Index kRowGroup = 16;
  /// The kernels take three columns at a time, so a narrower box is padded with zeros.
  static constexpr int kLeastColumns = 3;

  /// A column has room for the running sum up to each edge of its rows.
  ColumnLayout(const Box& pixels, const Box& scan)
      : first_column(static_cast<int>(pixels.x.begin - scan.x.size() / 2)),
        first_row(static_cast<int>(pixels.y.begin - scan.y.size() / 2)),
        columns(static_cast<int>(pixels.x.size())),
        rows(static_cast<int>(pixels.y.size())),
        views(static_cast<int>(pixels.z.size())),
        column_stride(round_up(rows + 2, kRowGroup)),
        view_stride(column_stride * std::max(columns, int{kLeastColumns})) {}

  Index count() const { return view_stride * views; }
  /// Returns the offset of a column's first row. Both indices count from the first of the box.
  CTRECON_HOST_DEVICE Index offset(int column, int view) const {
    return view * view_stride + column * column_stride;
  }

  /// The first column and the first row count from the detector's middle pixel.
  int first_column;
  int first_row;
  int columns;
  int rows;
  int views;
  Index column_stride;
  Index view_stride;
};

struct FootprintBatch {
  /// Returns the coordinate of the center of voxel `index` along x or y, as a FootprintView takes it.
  CTRECON_HOST_DEVICE float center_of(int index, int axis) const {
    return static_cast<float>(index - middle_voxel[axis]) + 0.5F;
  }

  ColumnLayout layout;
  int middle_voxel[2];
  FootprintView views[kMaxFootprintViews];
};

struct SecantBatch {
  ColumnLayout layout;
  RaySecants views[kMaxFootprintViews];
};

}  // namespace ctrecon
