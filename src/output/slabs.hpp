#pragma once

// Finds, checks, joins and removes the slab files of all the shards of one output. A job without shards that needs
// a slab file counts as shard 0 of 1.

#include "base/stop_token.hpp"
#include "output/job_identity.hpp"
#include "output/pending_volume.hpp"

namespace ctrecon {

/// Throws InputError if the partial output or a slab file holds the work of another job, or of this job with a
/// different shard count. It checks nothing if `overwrite` is set.
void check_work_is_own(const VolumeTarget& output, const JobIdentity& job);

/// Deletes the slab files. Call it once the output is complete. The shards of another job are left in place, unless
/// `overwrite` is set.
void remove_slabs(const Output& output, const JobIdentity& job);

/// Deletes slab files left by a run with a different shard count.
void remove_slabs_of_other_counts(const Output& output);

/// The finished slab files of a job. They are held open, so they stay readable if another process removes them.
class Slabs {
 public:
  Slabs(const Output& output, const Shape& volume, const JobIdentity& job);

  /// Returns the indices of the shards that are not finished.
  const std::vector<Index>& missing() const { return missing_; }

  // Below, `host_memory` is the job's limit in bytes, or 0 for no limit.

  /// Returns the window from the least finite value to the greatest. If those are equal, the window is widened
  /// upward.
  VoxelWindow full_window(const StopToken& stop, Index host_memory) const;
  /// Writes the slices that the volume lacks.
  void copy_to(PendingVolume& volume, const StopToken& stop, Index host_memory) const;

 private:
  struct Slab {
    Range slices;
    PosixFile file;
  };

  /// Reads `slices` on several threads, and passes each whole chunk to `take`.
  void read(Range slices, const StopToken& stop, Index host_memory,
            const std::function<void(const Box&, const float*)>& take) const;

  Shape shape_;
  std::vector<Slab> slabs_;
  std::vector<Index> missing_;
};

}  // namespace ctrecon
