#pragma once

// Bounds the pixels whose rays can meet a box of voxels. Unlike Perspective::shadow(), it also works if the source
// lies within or beside the box.

#include "geometry/perspective.hpp"
#include "geometry/ray.hpp"

namespace ctrecon {

/// A rectangle of pixels in one view. The ends are not included.
struct Window {
  int column_begin;
  int column_end;
  int row_begin;
  int row_end;

  CTRECON_HOST_DEVICE bool empty() const { return column_end <= column_begin || row_end <= row_begin; }
};

/// Bounds the shadow of a box in one view, with margins for float32 rounding. Unlike other view matrices, `matrix`
/// gives pixel indices that count from the detector's first column and row. They lie in the plane of `bend`.
struct ShadowBounds {
  ViewMatrix<float> matrix;
  /// The slacks exceed the rounding errors of  column - c * depth  and  row - r * depth  for any pixel (c, r).
  float column_slack;
  float row_slack;
  DetectorBend bend;

  /// Returns the pixels of `within` whose rays may meet the box from `low` to `high`, which are in voxel indices.
  CTRECON_HOST_DEVICE Window window(const float (&low)[3], const float (&high)[3], const Window& within) const {
    PixelRectangle area{{static_cast<float>(within.column_begin), static_cast<float>(within.row_begin)},
                        {static_cast<float>(within.column_end), static_cast<float>(within.row_end)}};
    if (!bend.is_flat()) area = bend.on_plane(area);
    const float left = area.low[0];
    const float right = area.high[0];
    const float bottom = area.low[1];
    const float top = area.high[1];
    float least[2] = {right, top};
    float most[2] = {left - 1, bottom - 1};
    bool reaches_behind = false;
    for (int corner = 0; corner < 8; ++corner) {
      const float depth = at_corner(matrix.depth, low, high, corner);
      const float column = at_corner(matrix.column, low, high, corner);
      const float row = at_corner(matrix.row, low, high, corner);
      reaches_behind |= !(depth > 1e-6F);
      const float inverse = reciprocal(depth);
      least[0] = lesser(least[0], (column - column_slack) * inverse);
      least[1] = lesser(least[1], (row - row_slack) * inverse);
      most[0] = greater(most[0], (column + column_slack) * inverse);
      most[1] = greater(most[1], (row + row_slack) * inverse);
    }
    if (!reaches_behind && !bend.is_flat()) {
      return pixels_behind(
          {{greater(least[0], left), greater(least[1], bottom)}, {lesser(most[0], right), lesser(most[1], top)}},
          within);
    }
    if (!reaches_behind) {
      return {
          static_cast<int>(ceilf(greater(least[0], left))), static_cast<int>(lesser(floorf(most[0]) + 1, right)),
          static_cast<int>(ceilf(greater(least[1], bottom))), static_cast<int>(lesser(floorf(most[1]) + 1, top))};
    }
    // A box that reaches behind the source has an unbounded shadow. It gets all of `within`, unless all its corners
    // lie outside one face of the pyramid from the source to those pixels. `beyond` has a bit for each face.
    int beyond = 15;
    for (int corner = 0; corner < 8; ++corner) {
      const float depth = at_corner(matrix.depth, low, high, corner);
      const float column = at_corner(matrix.column, low, high, corner);
      const float row = at_corner(matrix.row, low, high, corner);
      beyond &= (column + column_slack < left * depth ? 1 : 0) | (column - column_slack > right * depth ? 2 : 0) |
                (row + row_slack < bottom * depth ? 4 : 0) | (row - row_slack > top * depth ? 8 : 0);
    }
    return beyond != 0 ? Window{} : within;
  }

  /// Returns the pixels of `within` whose rays may pass through a rectangle of the plane. The detector is curved.
  CTRECON_HOST_DEVICE Window pixels_behind(const PixelRectangle& area, const Window& within) const {
    if (area.high[0] < area.low[0] || area.high[1] < area.low[1]) return {};
    const PixelRectangle pixels = bend.on_detector(area);
    const auto clamped_to = [](float index, int begin, int end) {
      return static_cast<int>(lesser(greater(index, static_cast<float>(begin)), static_cast<float>(end)));
    };
    return {clamped_to(ceilf(pixels.low[0]), within.column_begin, within.column_end),
            clamped_to(floorf(pixels.high[0]) + 1, within.column_begin, within.column_end),
            clamped_to(ceilf(pixels.low[1]), within.row_begin, within.row_end),
            clamped_to(floorf(pixels.high[1]) + 1, within.row_begin, within.row_end)};
  }

 private:
  CTRECON_HOST_DEVICE static float at_corner(const float (&form)[4], const float (&low)[3], const float (&high)[3],
                                             int corner) {
    float value = form[3];
    for (int axis = 0; axis < 3; ++axis) value += form[axis] * ((corner >> axis & 1) != 0 ? high[axis] : low[axis]);
    return value;
  }
};

}  // namespace ctrecon
