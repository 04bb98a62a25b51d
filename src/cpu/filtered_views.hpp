#pragma once

#include <memory>
#include <new>

#include "fdk/cpu_layout.hpp"

namespace ctrecon::cpu {

/// Filtered views on the CPU. They are stored as [view][column][row], so that a run of voxels along z reads
/// consecutive floats. kCpuPadColumns columns of zeros lie on either side of each view, and at least kCpuPadRows
/// zeros lie between columns. Each column starts on a cache line.
class FilteredViews {
 public:
  explicit FilteredViews(const Buffers& buffers)
      : width_(buffers.width),
        height_(buffers.height),
        values_(new (kCacheLine) float[cpu_texture_floats(buffers)]()) {}

  Index width() const { return width_; }
  Index height() const { return height_; }
  Index column_stride() const { return cpu_column_stride(height_); }
  Index view_stride() const { return (width_ + 2 * kCpuPadColumns) * column_stride(); }
  /// Returns the address of row 0 of column 0 of view 0.
  float* origin() { return values_.get() + origin_offset(); }
  const float* origin() const { return values_.get() + origin_offset(); }

 private:
  static constexpr std::align_val_t kCacheLine{64};
  struct Free {
    void operator()(float* values) const { ::operator delete[](values, kCacheLine); }
  };

  Index origin_offset() const { return kCpuPadRows + kCpuPadColumns * column_stride(); }

  Index width_;
  Index height_;
  std::unique_ptr<float, Free> values_;
};

}  // namespace ctrecon::cpu
