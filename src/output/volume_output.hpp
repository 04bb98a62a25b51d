#pragma once

#include <optional>

#include "base/stop_token.hpp"
#include "output/slab_file.hpp"
#include "output/slabs.hpp"
#include "output/spare_memory.hpp"
#include "volumes/volume_reader.hpp"

namespace ctrecon {

/// Tells the user which shards the output waits for.
void notify_of_missing_shards(const Output& output, const std::vector<Index>& shards,
                              const NoticeCallback& on_notice);

/// Takes a job's voxels and turns them into a finished volume. Call begin(), write the missing slices, and
/// commit().
///
/// Voxels go straight into the volume where they can. In three cases they first go into float32 slab files, which
/// commit() joins: an automatic window needs all the values, compression needs whole chunks, and a shard computes
/// only some of the slices. A short job may keep them in memory in place of its slab file. The shards of
/// some formats write straight into a folder that they share, which shared_folder.hpp describes.
///
/// If the output names only a preview, the voxels pass through its three planes, and no volume is stored.
///
/// The volume stores all warnings of the job's log, and those of the earlier runs and the shards that it is made
/// of. If the log is strict, the constructor, begin() and commit() throw InputError for any of them.
class VolumeOutput {
 public:
  /// Locks the output's names and checks the disk space, and throws InputError if either fails. Only a known job
  /// keeps its finished slices after a failure, and can be resumed or cut into shards.
  /// `may_spend_memory` lets the output use SpareMemory. Set it only if the user has set no limit on host memory.
  VolumeOutput(Grid grid, VolumeTarget output, Paths inputs, WarningLog log = WarningLog(), JobIdentity job = {},
               bool may_spend_memory = false);

  /// Returns the slices that the job must write.
  std::vector<Range> missing();
  /// Returns the number of finished slices of an earlier run that begin() throws away.
  Index discarded();
  /// Gives the job's limit on the host's memory, or 0 for the default. A format that gathers voxels in memory takes
  /// a part of it. Call it before begin().
  void limit_memory(Index host_memory) { host_memory_ = host_memory; }
  /// Replaces a window that was given in values. Call it before begin().
  void set_window(const VoxelWindow& window) { output_.voxels.window = window; }
  /// Stores the job's record, and returns the sink for the missing slices, or null for a shard without slices.
  Sink* begin(const Json& record, const char* units = kAttenuationUnits, const StopToken& stop = {});
  /// Returns the recorder that takes voxels which already have the output's type and window. It is null if the sink
  /// needs their values, for a preview or a slab of float32. Call it after begin().
  ProgressRecorder* recorder_of_levels();
  /// Calls begin(), and then writes the whole volume from a box of an array on the host, on a GPU or spread.
  /// `edit`, if given, may change a copy of each piece of the values before it is written, and is called from any
  /// thread.
  void write(ConstArrayView values, const Box& box, const Json& record, const char* units = kAttenuationUnits,
             const std::function<void(const Box&, float*)>& edit = {});
  /// Joins the slab files if all are finished, and gives the volume its final name. Returns the seconds spent
  /// waiting for the disk.
  double commit(const StopToken& stop = {});
  /// Call after commit(). Returns false while other shards are unfinished.
  bool is_complete() const { return is_complete_; }
  /// Call after a failure. Finishes recording the progress, and tells the user how many slices are kept. None are
  /// kept if an input has changed, because the job's identity cannot see every such change.
  void abandon(const StopToken& stop);

 private:
  /// This process's own slab file, or its slices in the folder that the shards share.
  struct Slab {
    Slab(const Grid& grid, const VolumeTarget& output, const Paths& inputs, const JobIdentity& job);

    std::unique_ptr<SliceFile> file;
    ProgressRecorder recorder;
    std::optional<VoxelSink> sink;
  };

  /// The picture of an output that has no volume.
  struct LonePreview {
    LonePreview(const Grid& grid, const Output& output, const Paths& inputs) : file(output, inputs), planes(grid) {}

    PendingPreview file;
    MiddleSlices planes;
  };

  bool is_shard() const { return output_.shard.count > 1; }
  /// Decides how long the voxels wait in memory, and throws InputError unless the disk has room for the files.
  void check_space();
  /// Locks the volume for the join. Returns false if another process has joined the slabs, or is doing so.
  bool try_lock_for_join();
  /// Returns the memory that the format may take for its buffers.
  Index buffer_bytes() const;
  /// Lays out or resumes the slab, and returns its sink.
  Sink& open_slab(VolumeHeader header, const StopToken& stop);
  /// Sets the window in the header, if it depends on the values.
  void choose_window(const ValueSample& sample);
  void join(const Slabs& slabs, const StopToken& stop);
  /// Works like join() for a shared folder. If a shard's files are gone, it deletes that shard's slab file and
  /// throws Error.
  void complete_shared_folder(const StopToken& stop);
  /// Writes the volume from the voxels in memory.
  void write_held(const HeldVoxels& held, const StopToken& stop);

  const Grid grid_;
  VolumeTarget output_;
  const Paths inputs_;
  const WarningLog log_;
  const JobIdentity job_;
  const bool uses_slabs_;
  VolumeHeader header_;
  std::optional<PendingVolume> volume_;
  std::optional<Slab> slab_;
  /// This member follows `volume_` and `slab_`, because it uses their files.
  SpareMemory spare_memory_;
  std::optional<LonePreview> lone_preview_;
  Index host_memory_ = 0;
  bool is_complete_ = false;
};

}  // namespace ctrecon
