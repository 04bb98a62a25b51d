#pragma once

#include <atomic>
#include <condition_variable>
#include <mutex>
#include <thread>

#include "base/stop_token.hpp"
#include "ctrecon/run.hpp"
#include "output/job_identity.hpp"
#include "output/slice_record.hpp"
#include "volumes/volume_writer.hpp"

namespace ctrecon {

/// Fills a file's slices so that a later run can take them up. A thread of its own sends each finished slice to the
/// disk and then records it, so the record lags and no writer waits. For an unknown job it only passes boxes on.
class KeptSlices {
 public:
  /// Looks at what an earlier run left in the file, which must outlive it. Throws InputError if it is asked to
  /// resume
  /// the work of another job, which may not be replaced.
  KeptSlices(SliceFile& file, Range slices, const JobIdentity& job, const Output& output);
  ~KeptSlices();

  /// The file is empty.
  bool is_fresh() const { return !record_ && discarded_ == 0; }
  /// The finished slices of an earlier run that `begin` will throw away.
  Index discarded() const { return discarded_; }
  /// As they were at the start.
  std::vector<Range> found() const { return runs_of(found_, slices_.begin, true); }
  std::vector<Range> missing() const { return runs_of(found_, slices_.begin, false); }

  /// Lays the file out, or takes it up.
  void begin(const VolumeHeader& header);
  /// As for a Sink. Throws what the disk reported for earlier slices.
  void write(const Box& box, const void* voxels);
  /// Waits until all that was written is recorded.
  void settle(const StopToken& stop);
  /// Ends after a failure, once the record has caught up or `stop` says no. Returns how many slices it holds.
  Index abandon(const StopToken& stop);
  /// Ends after the last box, and leaves the file as its format has it.
  void remove_record();

 private:
  void record_in_background();
  Range next_to_record(Index most);
  void stop_recorder();

  SliceFile& file_;
  const Range slices_;
  const Json job_;
  const bool syncs_;
  std::optional<SliceRecord> record_;
  std::vector<char> found_;
  Index discarded_ = 0;
  Index slice_voxels_ = 0;
  Index slice_bytes_ = 0;

  std::mutex mutex_;
  std::condition_variable changed_;
  std::vector<Index> voxels_written_;  ///< by slice
  std::vector<char> waiting_;          ///< whole, and not on its way to the disk
  Index whole_ = 0;
  Index recorded_ = 0;
  bool stopping_ = false;
  std::exception_ptr failure_;
  std::thread recorder_;
};

}  // namespace ctrecon
