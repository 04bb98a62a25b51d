#pragma once

#include <atomic>
#include <deque>

#include "base/stop_token.hpp"
#include "base/thread_pool.hpp"
#include "volumes/chunk_assembler.hpp"
#include "volumes/display_window.hpp"
#include "volumes/volume_writer.hpp"
#include "volumes/zarr_chunks.hpp"

namespace ctrecon {

/// The names of the files that an unfinished volume has beside its chunks start with this.
inline constexpr std::string_view kZarrWorkPrefix = "ctrecon.work.";

/// Returns the file with the DisplaySamples of the layer of level 0 that starts at `slice`.
std::filesystem::path zarr_samples_name(Index slice);

/// Turns the boxes of a volume into the chunk files of all its levels, in one pass.
///
/// Each whole chunk of level 0 becomes a task for a pool of threads. The task writes the chunk, and adds its block
/// means to the next level. If they complete a chunk there, the same task goes on with that one. So once the tasks
/// of some slices are done, every chunk that depends only on those slices is written, on every level.
class ZarrPyramid {
 public:
  /// The folder and the levels must outlive the pyramid. It writes only `own_slices`, and aims to stay within
  /// `memory_limit` bytes.
  ZarrPyramid(const PendingFolder& folder, const std::vector<ZarrArray>& levels, Range own_slices,
              Index memory_limit);
  /// Drops the tasks that have not begun.
  ~ZarrPyramid() { is_stopping_ = true; }

  /// Returns the most memory that the pyramid takes.
  Index host_bytes() const { return host_bytes_; }

  // After a task has failed, write() rethrows its exception. So do the other functions, for any slices that are
  // incomplete for that reason.

  /// Takes disjoint boxes in any order and from any thread.
  void write(const Box& box, const void* voxels);
  /// Continues from runs of slices that other pyramids wrote. The chunks that reach beyond a run were not written,
  /// so they get the run's part again, from the coarsest level that has it. Call it before write().
  void take_over(const std::vector<Range>& runs, const StopToken& stop);
  /// Waits for the tasks of these slices.
  void flush(Range slices);
  /// Returns the files that the tasks of these slices have completed, and that no earlier call returned.
  Paths take_written(Range slices);

 private:
  struct Level {
    Level(const PendingFolder& folder, const ZarrArray& array, Index chunks_in_memory, Index backlog,
          std::function<PosixFile()> make_scratch_file)
        : assembler(array, chunks_in_memory, backlog, std::move(make_scratch_file)), writer(folder, array) {}

    ChunkAssembler assembler;
    ZarrChunkWriter writer;
  };
  /// A layer of level 0.
  struct Layer {
    Index tasks = 0;          ///< the number of tasks that are queued or running
    bool has_failed = false;  ///< is set if a task failed
    Index chunks_sampled = 0;
    DisplaySamples samples;
    Paths written;
  };

  Layer& layer_at(Index slice) { return layers_[slice / arrays_.front().chunk[0]]; }
  void submit(Layer& layer, std::function<void()> task);
  // These three run in a task, and note the files that they complete in the task's `layer`.
  void store(Index level, ChunkAssembler::WholeChunk chunk, Layer& layer);
  void add_means(Index level, const Box& box, const std::vector<std::byte>& means, Layer& layer);
  void add_samples(const Box& chunk, const void* voxels, Layer& layer);

  const PendingFolder& folder_;
  const std::vector<ZarrArray>& arrays_;
  std::deque<Level> levels_;
  Index host_bytes_ = 0;

  std::mutex mutex_;  ///< guards the layers and the failure
  std::condition_variable task_ended_;
  std::vector<Layer> layers_;
  std::exception_ptr failure_;
  std::atomic<bool> has_failed_ = false;
  std::atomic<bool> is_stopping_ = false;
  ThreadPool pool_;  ///< comes last, because its tasks use all the other members
};

}  // namespace ctrecon
