#pragma once

#include <mutex>
#include <vector>

#include "base/box.hpp"
#include "ctrecon/run.hpp"
#include "volumes/finite_extremes.hpp"
#include "volumes/voxel_encoding.hpp"

namespace ctrecon {

/// Returns true if the encoding's window cannot be known before the volume's values are.
inline bool has_automatic_window(const VoxelEncoding& encoding) {
  return needs_window(encoding.type) &&
         (!encoding.window || encoding.low_is_percentile || encoding.high_is_percentile);
}

/// Gathers what percentiles need from the voxels of a volume as they pass: the extreme values, and a stratified
/// sample. Which voxels it samples depends only on the volume's shape, so every split of a job gives the same
/// percentiles. They are exact for a volume of up to kMostSamples voxels. Values that are not finite are left out.
class ValueSample {
 public:
  static constexpr Index kMostSamples = Index{1} << 21;

  explicit ValueSample(const Shape& shape);

  /// Takes a dense array of the box's values. Any thread may call it, with boxes that do not overlap.
  void add(const Box& box, const float* values);

  /// Returns the value below which this percentage of the voxels lie, interpolated as NumPy does. 0 and 100 give
  /// the exact extremes. The result is 0 if no value was finite.
  double percentile(double percent) const;
  /// Returns the encoding's window in values. If it would not rise, this function warns and returns the range of
  /// all values instead. A volume of one value gets a window that starts there.
  VoxelWindow window_for(const VoxelEncoding& encoding, const NoticeCallback& on_notice = {}) const;

 private:
  const Box all_;
  /// One voxel is sampled from each run of this many, in the order in which the volume stores them.
  const Index stratum_;
  std::vector<float> samples_;
  std::mutex mutex_;  ///< guards the extremes
  FiniteExtremes extremes_;
};

}  // namespace ctrecon
