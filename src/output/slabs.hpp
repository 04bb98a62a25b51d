#pragma once

// The slab files of all the shards of one output.

#include "base/stop_token.hpp"
#include "output/job_identity.hpp"
#include "output/pending_volume.hpp"

namespace ctrecon {

/// Throws InputError if any, or the partial output, holds the work of another job or of another number of shards,
/// which may not be replaced.
void check_work_is_own(const VolumeTarget& output, const JobIdentity& job);

/// After the output is complete. It leaves those of another job, unless the output may replace them.
void remove_slabs(const Output& output, const JobIdentity& job);

/// Those that are not of the output's number of shards.
void remove_slabs_of_other_counts(const Output& output);

/// The finished slabs, which stay readable whoever removes them.
class Slabs {
 public:
  Slabs(const Output& output, const Shape& volume, const JobIdentity& job);

  /// The shards that are not finished.
  const std::vector<Index>& missing() const { return missing_; }

  // `host_memory` is the job's cap, or 0.

  /// From the least value to the greatest.
  VoxelWindow full_window(const StopToken& stop, Index host_memory) const;
  /// Writes the slices that the volume lacks.
  void copy_to(PendingVolume& volume, const StopToken& stop, Index host_memory) const;

 private:
  struct Slab {
    Range slices;
    PosixFile file;
  };

  /// In whole chunks, on several threads.
  void read(Range slices, const StopToken& stop, Index host_memory,
            const std::function<void(const Box&, const float*)>& take) const;

  Shape shape_;
  std::vector<Slab> slabs_;
  std::vector<Index> missing_;
};

}  // namespace ctrecon
