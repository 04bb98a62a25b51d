#pragma once

#include <atomic>
#include <condition_variable>
#include <mutex>
#include <thread>

#include "base/stop_token.hpp"
#include "ctrecon/run.hpp"
#include "output/job_identity.hpp"
#include "output/slice_progress.hpp"
#include "volumes/volume_writer.hpp"

namespace ctrecon {

/// Writes voxels to a SliceFile and records which slices are finished, so that a later run can continue. A
/// background thread syncs each finished slice to the disk and only then marks it as done. The marks therefore lag
/// behind the writers, and no writer waits for the disk. For an unknown job, or a file that cannot be resumed,
/// nothing is recorded. If the file keeps only whole layers of slices, a slice is finished once its layer is.
///
/// A slice is marked only if the input files are still unchanged after it was computed. The last slice waits for
/// finish(), so that no run and no other shard takes the work for complete before its last warnings are stored.
class ProgressRecorder {
 public:
  /// Reads the progress that an earlier run left in `file`, which must outlive this object. Throws InputError if
  /// the output has `resume` set but not `overwrite`, and the file holds the work of another job.
  ProgressRecorder(SliceFile& file, Range slices, const JobIdentity& job, const Output& output);
  ~ProgressRecorder();

  const SliceFile& file() const { return file_; }
  /// Returns true if the file holds no finished slices of an earlier run.
  bool is_fresh() const { return !progress_ && discarded_ == 0; }
  /// Returns the number of finished slices of an earlier run that begin() throws away.
  Index discarded() const { return discarded_; }
  /// Returns the slices that this run takes over from an earlier one.
  std::vector<Range> found() const { return runs_of(found_, slices_.begin, true); }
  /// Returns the warnings of the earlier runs whose slices this run takes over.
  const Warnings& found_warnings() const { return found_warnings_; }
  /// Returns the slices that this run must write. The list does not shrink as they are written.
  std::vector<Range> missing() const { return runs_of(found_, slices_.begin, false); }

  /// Lays out a new file or resumes the earlier one, and starts the background thread. If the earlier
  /// slices have another window than the header, they are discarded and become missing().
  void begin(const VolumeHeader& header, const StopToken& stop = {});
  /// Takes disjoint boxes in any order and from any thread. Rethrows a failure to sync or mark earlier slices.
  void write(const Box& box, const void* voxels);
  /// Stores the job's warnings with its progress.
  void store(const Warnings& warnings);
  /// Call after the last box, once the job is known to have succeeded. Lets the last slice be marked.
  void finish();
  /// Waits until every finished slice is marked as done. It returns at once after remove_progress().
  void wait_until_recorded(const StopToken& stop);
  /// Call after a failure. Waits until the marks have caught up or `stop` is requested, and returns the number of
  /// slices that are marked as done.
  Index abandon(const StopToken& stop);
  /// Call after a failure, in place of abandon(). Gives up the finished slices, so that the file is deleted.
  void give_up();
  /// Call after the last box. Removes the progress, so that the file holds only what its format defines.
  void remove_progress();

 private:
  /// Hands a slice to the background thread. The caller holds the mutex.
  void add_finished(Index position);
  void record_in_background();
  /// Waits for finished slices, and returns a run of at most `most` of them. The run is empty if the thread must
  /// stop.
  Range next_to_record(Index most);
  void stop_thread();

  SliceFile& file_;
  const Range slices_;
  const JobIdentity job_;  ///< is unknown if nothing is recorded
  const bool syncs_;
  std::optional<SliceProgress> progress_;
  std::vector<char> found_;  ///< for each slice, whether an earlier run finished it
  Warnings found_warnings_;
  Index discarded_ = 0;
  Index slice_voxels_ = 0;
  Index slice_bytes_ = 0;

  // The mutex guards the members from here to `failure_`.
  std::mutex mutex_;
  std::condition_variable changed_;
  std::vector<Index> voxels_written_;  ///< for each layer, at its first slice
  std::vector<char> waiting_;          ///< for each slice, whether it is finished but not yet being synced
  std::vector<char> marked_;           ///< for each slice, whether it is marked as done
  std::optional<Index> last_;          ///< the slice that waits for finish(), as an index of `waiting_`
  Index finished_ = 0;                 ///< the number of slices with all their voxels written, except for `last_`
  Index recorded_ = 0;                 ///< the number of slices marked as done
  bool stopping_ = false;
  std::exception_ptr failure_;
  std::thread thread_;
};

}  // namespace ctrecon
