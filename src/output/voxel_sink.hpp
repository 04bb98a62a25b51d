#pragma once

#include <atomic>
#include <mutex>

#include "engine/streams.hpp"
#include "output/progress_recorder.hpp"
#include "volumes/finite_extremes.hpp"

namespace ctrecon {

/// Converts float32 values to the type that a file stores, and writes them.
class VoxelSink final : public Sink {
 public:
  /// `recorder` must outlive the sink. `window` is ignored unless the type needs one. `is_one_file` is false for a
  /// folder, whose files several threads can write at once.
  VoxelSink(ProgressRecorder& recorder, VoxelType type, const VoxelWindow& window, bool is_one_file)
      : recorder_(recorder), type_(type), window_(window), is_one_file_(is_one_file) {}

  Storage storage() const override;
  void write(const Box& box, const float* values) override;
  /// Reads voxels back from `file`, and returns the values that they stand for. The level nearest to `air`
  /// gives exactly that value.
  std::vector<float> read(const SliceFile& file, const Box& box, float air) const;
  /// Tells the user how many voxels lay outside the window or were NaN, if any did.
  void notify_of_clipping(const NoticeCallback& on_notice) const;
  /// Warns if the sink took all `voxels` of the volume, and the window leaves them almost no levels. A part of a
  /// volume, such as the air above the object, may rightly have only one.
  void warn_of_unused_levels(Index voxels, const NoticeCallback& on_notice) const;

 private:
  /// Widens the extremes to take in these values, until they span enough levels.
  void note_extremes(const float* values, Index count);

  ProgressRecorder& recorder_;
  const VoxelType type_;
  const VoxelWindow window_;
  const bool is_one_file_;
  std::atomic<Index> clipped_ = 0;
  std::atomic<bool> spans_enough_levels_ = false;
  std::mutex mutex_;  ///< guards the members below
  FiniteExtremes extremes_;
  Index noted_voxels_ = 0;
};

}  // namespace ctrecon
