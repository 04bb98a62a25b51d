#pragma once

#include <atomic>
#include <limits>
#include <mutex>

#include "ctrecon/run.hpp"
#include "engine/streams.hpp"
#include "io/posix_file.hpp"
#include "io/volumes/voxel_file.hpp"

namespace ctrecon {

/// Turns float32 into the voxels of a file. An automatic window needs all values first, and compression whole
/// chunks; so for those the values wait in a nameless file beside the output.
class VoxelSink final : public Sink {
 public:
  /// Of the disk, at the peak. Throws InputError for an encoding that the output cannot have.
  static Index bytes_needed(const Output& output, const Shape& shape);

  /// The header's window is set here. The file must outlive it.
  VoxelSink(VoxelFile& file, VolumeHeader header, const Output& output);

  Storage storage() const override;
  void write(const Box& box, const float* values) override;
  /// Call it after the last box. `may_go_on` is called with 1. `host_memory` is the job's cap, or 0.
  void finish(const NoticeCallback& on_notice, const ProgressCallback& may_go_on, Index host_memory);

 private:
  void encode(const Box& box, const float* values);
  void keep(const Box& box, const float* values);

  VoxelFile& file_;
  VolumeHeader header_;
  const bool finds_window_;
  const bool is_one_file_;
  std::optional<PosixFile> waiting_;
  std::mutex mutex_;
  float least_ = std::numeric_limits<float>::max();
  float most_ = std::numeric_limits<float>::lowest();
  std::atomic<Index> clipped_ = 0;
};

}  // namespace ctrecon
