#pragma once

#include <vector>

#include "plan/buffers.hpp"

namespace ctrecon::cpu {

/// The CPU's texture: [view][column][row], so that a run of voxels along z reads consecutive floats.
/// kCpuPadColumns columns of zeros lie on either side of each view, and kCpuPadRows zeros between columns.
class FilteredViews {
 public:
  explicit FilteredViews(const Buffers& buffers)
      : width_(buffers.width), height_(buffers.height), values_(cpu_texture_floats(buffers)) {}

  Index width() const { return width_; }
  Index height() const { return height_; }
  Index column_stride() const { return height_ + kCpuPadRows; }
  Index view_stride() const { return (width_ + 2 * kCpuPadColumns) * column_stride(); }
  /// Row 0 of column 0 of view 0.
  float* origin() { return values_.data() + origin_offset(); }
  const float* origin() const { return values_.data() + origin_offset(); }

 private:
  Index origin_offset() const { return kCpuPadRows + kCpuPadColumns * column_stride(); }

  Index width_;
  Index height_;
  std::vector<float> values_;
};

}  // namespace ctrecon::cpu
