#pragma once

#include <algorithm>

#include "cpu/aligned_floats.hpp"
#include "fdk/cpu_layout.hpp"

namespace ctrecon::cpu {

/// Filtered views on the CPU. They are stored as [view][column][row % 2][row / 2], so that a run of voxels along z
/// reads consecutive floats. Rows 2 i and 2 i + 1 are called pair i; row_pairs-inl.hpp says why they lie apart.
///
/// kCpuPadColumns columns of zeros lie on either side of each view. Each half of a column starts on a cache line,
/// and has zeros for at least kCpuPadRows rows on either side.
class FilteredViews {
 public:
  explicit FilteredViews(const Buffers& buffers)
      : width_(buffers.width), height_(buffers.height), values_(aligned_floats(cpu_texture_floats(buffers))) {
    std::fill_n(values_.get(), cpu_texture_floats(buffers), 0.0F);
  }

  Index width() const { return width_; }
  Index height() const { return height_; }
  Index pairs() const { return (height_ + 1) / 2; }
  Index column_stride() const { return cpu_column_stride(height_); }
  /// Returns the number of floats from an even row to the odd row of its pair.
  Index odd_offset() const { return column_stride() / 2; }
  /// Returns the number of floats from row 0 of a column to `row`.
  Index row_offset(Index row) const { return (row >> 1) + (row & 1) * odd_offset(); }
  Index view_stride() const { return (width_ + 2 * kCpuPadColumns) * column_stride(); }
  /// Returns the address of row 0 of column 0 of view 0.
  float* origin() { return values_.get() + origin_offset(); }
  const float* origin() const { return values_.get() + origin_offset(); }

 private:
  Index origin_offset() const { return kCpuPadRows + kCpuPadColumns * column_stride(); }

  Index width_;
  Index height_;
  AlignedFloats values_;
};

}  // namespace ctrecon::cpu
