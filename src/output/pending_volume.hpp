#pragma once

#include <optional>

#include "base/stop_token.hpp"
#include "base/units.hpp"
#include "output/pending_preview.hpp"
#include "output/voxel_sink.hpp"
#include "preview/middle_slices.hpp"

namespace ctrecon {

/// Throws InputError if the preview and the volume, or their work files, would replace each other, or if the
/// preview would lie in the volume's folder.
void check_preview_is_apart(const VolumeTarget& output);

/// A volume that is being written, together with its preview if the output asks for one.
class PendingVolume {
 public:
  /// Locks the names of the volume and the preview. Throws InputError if either cannot be written.
  PendingVolume(Grid grid, const VolumeTarget& output, const Paths& inputs, const JobIdentity& job);

  /// Throws InputError unless the disk has room for `bytes`. It checks nothing if an earlier run left finished
  /// slices, because that run has reserved the space.
  void check_space(Index bytes) const;
  ProgressRecorder& recorder() { return recorder_; }
  /// Sets the memory that the file may take for its buffers. Call it before begin().
  void limit_memory(Index bytes) { memory_limit_ = bytes; }
  /// Lays out or resumes the file. For the preview, it reads back the slices that an earlier run finished.
  void begin(const VolumeHeader& header, const StopToken& stop);
  /// Replaces begin() if the shards have written all the slices, in these `shares`, into the folder of the `shared`
  /// writer. That folder then becomes the volume, and this object's own file serves only as the lock.
  void begin_from_shards(std::unique_ptr<VolumeWriter> shared, const std::vector<Range>& shares,
                         const VolumeHeader& header, const StopToken& stop);
  /// Returns the sink for the missing slices. Call after begin(). A compressed file takes only whole chunks.
  Sink& sink() { return middle_slices_ ? static_cast<Sink&>(*middle_slices_) : voxels_.value(); }
  /// Stores any warnings that came after begin(), and gives the volume and then the preview their final names.
  /// Returns the seconds spent waiting for the disk.
  double commit(const WarningLog& log, const StopToken& stop);

  /// See SliceFile::layer_slices().
  Index layer_slices() const { return file_->layer_slices(); }

 private:
  VolumeWriter& volume_file() { return shared_ ? *shared_ : *file_; }
  /// Makes the sink, and reads what the preview shows of the `finished` slices.
  void open_sink(const std::vector<Range>& finished, const StopToken& stop);
  /// Writes the record again with these warnings, or with as many as the format has room for.
  void store_in_record(Warnings warnings);

  const Grid grid_;
  const VolumeTarget output_;
  VolumeHeader header_;
  std::unique_ptr<PendingPreview> preview_file_;
  std::unique_ptr<VolumeWriter> file_;
  std::unique_ptr<VolumeWriter> shared_;
  Index memory_limit_ = kGiB;
  ProgressRecorder recorder_;
  std::optional<VoxelSink> voxels_;
  std::optional<MiddleSlices> middle_slices_;
};

}  // namespace ctrecon
