#pragma once

#include <array>

#include "base/box.hpp"

namespace ctrecon {

/// Says how stored frames are transposed and then flipped.
struct Orientation {
  bool transpose = false;
  bool flip_rows = false;
  bool flip_columns = false;

  bool changes() const { return transpose || flip_rows || flip_columns; }

  /// Returns the stored samples that make a box of the oriented frames, which have the given shape.
  Box stored(const Box& box, const Shape& oriented) const {
    const auto unflipped = [](Range range, Index size, bool flip) {
      return flip ? Range{size - range.end, size - range.begin} : range;
    };
    const Range columns = unflipped(box.x, oriented[2], flip_columns);
    const Range rows = unflipped(box.y, oriented[1], flip_rows);
    return {transpose ? rows : columns, transpose ? columns : rows, box.z};
  }

  /// Locates the oriented samples in a dense array of stored ones: the sample at a column, row and view has the
  /// offset origin + (column, row, view) . strides.
  struct Addresses {
    Index origin;
    std::array<Index, 3> strides;
  };

  /// `held` is the box of stored samples that the array holds.
  Addresses addresses(const Box& held, const Shape& oriented) const {
    const Index line = held.x.size();
    return {held.offset(stored({{0, 1}, {0, 1}, {0, 1}}, oriented)),
            {(transpose ? line : 1) * (flip_columns ? -1 : 1), (transpose ? 1 : line) * (flip_rows ? -1 : 1),
             line * held.y.size()}};
  }
};

}  // namespace ctrecon
