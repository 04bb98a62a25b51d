#pragma once

// The mathematics of the footprint model, which both back ends compile. The detector is upright, which means that
// its columns run along z. Its rows may slope. So all voxels of a column along z cast their shadows on the same
// detector columns, and a voxel's weight in a pixel separates:
//
//   weight = (area / depth) * (share of the shadow in the pixel's column) * (overlap with its row) * secant
//
// Along z the shadow is a box. The overlaps with rows are then differences of a running sum, and each needs one
// linear interpolation of that sum. Across z the shadow is a box too, as in the distance-driven method (De Man and
// Basu 2004), or a trapezoid, as in the separable footprints of Long, Fessler and Balter (2010).
//
// x and y are in voxels from the corner of the volume's middle voxel. Columns and rows are in pixels from the
// corner of the detector's middle pixel. The middle index of n elements is n / 2, rounded down.

#include <cmath>
#include <cstdint>

#include "base/float_math.hpp"

namespace ctrecon {

/// No half width is taken to be less than this many pixels, so that it can be divided by.
inline constexpr float kThinnestShadow = 1e-6F;

/// The shadow of a column of voxels, seen along z.
struct VoxelShadow {
  CTRECON_HOST_DEVICE float left() const { return center - half_wide - half_narrow; }
  CTRECON_HOST_DEVICE float right() const { return center + half_wide + half_narrow; }

  /// Returns the share of the shadow that lies left of a position. The shadow must be a box.
  CTRECON_HOST_DEVICE float box_share_left_of(float position) const {
    return clamp_to_unit((position - center) * (0.5F * reciprocal(half_wide)) + 0.5F);
  }

  /// Returns that share for a box or a trapezoid. A trapezoid rounds off the two corners of the box's share.
  CTRECON_HOST_DEVICE float share_left_of(float position) const {
    const float share = box_share_left_of(position);
    if (half_narrow == 0) return share;
    const float rise = greater(half_narrow - fabsf(position - center + half_wide), 0);
    const float fall = greater(half_narrow - fabsf(position - center - half_wide), 0);
    return share + (rise * rise - fall * fall) * reciprocal(8 * half_wide * half_narrow);
  }

  /// See FootprintView::depth_at.
  float depth;
  /// The inverse of the depth, or 0 for voxels that lie behind the source.
  float magnification;
  /// The shadow is the convolution of two boxes with these half widths, in pixels.
  float center;
  float half_wide;
  float half_narrow;
};

/// The side of a voxel that casts its shadow.
enum class ShadowShape : std::int32_t { side_along_x, side_along_y, both_sides };

/// How one view projects the voxels. A form holds the factors of x and y, and a constant.
struct FootprintView {
  /// Returns the distance from the source, along the detector's normal. It is about 1 in the middle of the volume,
  /// and exactly 1 in a parallel beam.
  CTRECON_HOST_DEVICE float depth_at(float x, float y) const { return depth[0] * x + depth[1] * y + depth[2]; }
  CTRECON_HOST_DEVICE float column_at(float x, float y, float magnification) const {
    return (column[0] * x + column[1] * y + column[2]) * magnification;
  }
  /// Returns whether voxels at this depth lie in front of the source by more than their diagonal.
  CTRECON_HOST_DEVICE bool is_ahead(float at_depth) const { return at_depth > diagonal_depth; }

  /// Returns the shadow of the voxels whose centers lie at (x, y). The projection is taken to be linear across
  /// them.
  CTRECON_HOST_DEVICE VoxelShadow shadow_at(float x, float y) const {
    VoxelShadow shadow{};
    shadow.depth = depth_at(x, y);
    shadow.magnification = is_ahead(shadow.depth) ? reciprocal(shadow.depth) : 0;
    shadow.center = column_at(x, y, shadow.magnification);
    const float along_x = fabsf(column[0] - shadow.center * depth[0]) * (0.5F * shadow.magnification);
    const float along_y = fabsf(column[1] - shadow.center * depth[1]) * (0.5F * shadow.magnification);
    const bool is_trapezoid = shape == ShadowShape::both_sides;
    const float chosen = shape == ShadowShape::side_along_x ? along_x : along_y;
    shadow.half_wide = greater(is_trapezoid ? greater(along_x, along_y) : chosen, kThinnestShadow);
    shadow.half_narrow = is_trapezoid ? greater(lesser(along_x, along_y), kThinnestShadow) : 0;
    return shadow;
  }

  /// Returns how far the lower face of a slice lies above the rays of row 0 at (x, y), in voxels.
  CTRECON_HOST_DEVICE float height_of(int at_slice, float x, float y) const {
    return static_cast<float>(at_slice - slice) - (height[0] * x + height[1] * y + height[2]);
  }
  /// Returns the rows that one voxel covers. The result is negative if the rows count downward.
  CTRECON_HOST_DEVICE float rows_per_voxel(float magnification) const {
    return magnification * reciprocal(row_height);
  }

  /// This form gives the column times the depth.
  float column[3];
  float depth[3];
  /// The depth that the diagonal of a voxel spans. It is 0 in a parallel beam.
  float diagonal_depth;
  /// At (x, y), the rays of a row pass this many voxels above the lower face of slice 0:
  ///   slice + the form `height` + row * row_height * depth
  /// The whole number keeps the precision in a long volume.
  int slice;
  float height[3];
  float row_height;
  /// A voxel's cross-section divided by the width of a pixel at depth 1, in mm.
  float area;
  ShadowShape shape;
};

/// Gives each ray's length for each unit of distance along the detector's normal.
struct RaySecants {
  /// Takes the indices of a pixel, counted from the middle pixel.
  CTRECON_HOST_DEVICE float at(int column, int row) const {
    const float level = sideways[0] * static_cast<float>(column) + sideways[1];
    const float vertical = upward[0] * static_cast<float>(column) + upward[1] * static_cast<float>(row) + upward[2];
    return sqrtf(1 + level * level + vertical * vertical);
  }

  /// The tangents of a ray are linear in the column, and in the column and the row.
  float sideways[2];
  float upward[3];
};

}  // namespace ctrecon
