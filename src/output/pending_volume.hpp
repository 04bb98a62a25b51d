#pragma once

#include <optional>

#include "base/stop_token.hpp"
#include "files/pending_file.hpp"
#include "output/voxel_sink.hpp"
#include "preview/middle_slices.hpp"

namespace ctrecon {

/// Throws InputError if the two would replace each other.
void check_preview_is_apart(const VolumeTarget& output);

/// The file of a volume in the making, in the format that its name asks for, and its preview if one is wanted.
class PendingVolume {
 public:
  /// Claims both names. Throws InputError.
  PendingVolume(Grid grid, const VolumeTarget& output, const Paths& inputs, const JobIdentity& job);

  /// Throws InputError unless the disk has room for so many bytes. What was taken up has its room already.
  void check_space(Index bytes) const;
  KeptSlices& kept() { return kept_; }
  void begin(const VolumeHeader& header, const StopToken& stop);
  /// For the missing slices. A compressed file takes only whole chunks.
  Sink& sink() { return slices_ ? static_cast<Sink&>(*slices_) : voxels_.value(); }
  /// Returns the seconds spent waiting for the disk.
  double commit(const NoticeCallback& on_notice, const StopToken& stop);

 private:
  const Grid grid_;
  const VolumeTarget output_;
  const char* units_ = "";
  std::unique_ptr<PendingFile> preview_file_;
  std::unique_ptr<VolumeWriter> file_;
  KeptSlices kept_;
  std::optional<VoxelSink> voxels_;
  std::optional<MiddleSlices> slices_;
};

}  // namespace ctrecon
