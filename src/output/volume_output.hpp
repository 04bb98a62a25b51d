#pragma once

#include <optional>

#include "base/stop_token.hpp"
#include "output/slab_file.hpp"
#include "output/slabs.hpp"
#include "volumes/volume_reader.hpp"

namespace ctrecon {

/// Throws InputError for an encoding, a preview or a shard that the output cannot have.
void check_volume_output(const VolumeTarget& output);

/// The way of a job's voxels into a volume file. They go straight there if they can. But an automatic window needs
/// all values first, compression whole chunks, and a shard has only some; so those wait in slab files, to be
/// joined.
class VolumeOutput {
 public:
  /// Claims the names, and checks the disk space. Throws InputError. Only a known job keeps finished slices, and
  /// can be resumed or cut into shards.
  VolumeOutput(Grid grid, VolumeTarget output, Paths inputs, NoticeCallback on_notice = {}, JobIdentity job = {});

  /// The slices that the job must write.
  std::vector<Range> missing();
  /// The finished slices of an earlier run that it will throw away, from `begin` on.
  Index discarded();
  /// Returns where they go, or null for a shard without slices.
  Sink* begin(const Json& record, const char* units = kAttenuationUnits, const StopToken& stop = {});
  /// The same, and then the voxels of a caller's array.
  void write(ConstArrayView values, const Json& record);
  /// Returns the seconds spent waiting for the disk. `host_memory` is the job's cap, or 0.
  double commit(const StopToken& stop = {}, Index host_memory = 0);
  /// After that. False if the output waits for other shards.
  bool is_complete() const { return is_complete_; }
  /// After a failure. It says what is kept.
  void abandon(const StopToken& stop);

 private:
  struct Slab {
    Slab(const Output& output, const Shape& shape, const Paths& inputs, const JobIdentity& job)
        : file(output, shape, inputs), kept(file, slices_of(output.shard, shape[0]), job, output) {}

    SlabFile file;
    KeptSlices kept;
    VoxelSink sink{kept, std::nullopt, /*is_one_file=*/true};
  };

  bool is_shard() const { return output_.shard.count > 1; }
  /// False if another process has joined the slabs, or is doing so.
  bool claim_the_join();
  void join(const Slabs& slabs, const StopToken& stop, Index host_memory);

  const Grid grid_;
  VolumeTarget output_;
  const Paths inputs_;
  const NoticeCallback on_notice_;
  const JobIdentity job_;
  const bool uses_slabs_;
  VolumeHeader header_;
  std::optional<PendingVolume> volume_;
  std::optional<Slab> slab_;
  bool is_complete_ = false;
};

}  // namespace ctrecon
