#pragma once

#include <atomic>
#include <functional>
#include <memory>
#include <mutex>
#include <vector>

#include "base/huge_pages.hpp"
#include "base/stop_token.hpp"
#include "base/stopwatch.hpp"
#include "engine/streams.hpp"
#include "volumes/value_sample.hpp"

namespace ctrecon {

/// Keeps a volume's float32 values in host memory while the job is young, in place of a slab file. A job of a few
/// seconds would spend a third of its time on that file, which serves only to resume a long job. So once the job
/// has run for `seconds`, new boxes go straight to the slab file, and the held values follow a few at a time, so
/// that the job can still be stopped promptly. The same happens once the host runs short of memory.
class HeldVoxels final : public Sink {
 public:
  /// Returns true if the volume is large enough for a slab file to cost time, and the host has memory to spare for
  /// it. It is false under a limit on the address space, of which the job's other buffers may need all.
  static bool pays_for(const Shape& shape);
  /// Returns how long a job must run before a slab file for this volume costs only a small part of its time.
  static double seconds_to_hold(const Shape& shape);

  /// Returns true if under a sixteenth of the host's memory is available, as when other jobs hold voxels too.
  static bool host_is_short_of_memory();

  /// `open_slab` is called at most once, and never if `seconds` is infinite. The sink that it returns must outlive
  /// this object. Any thread may call `is_short_of_memory`. Throws std::bad_alloc.
  HeldVoxels(const Shape& shape, std::function<Sink&()> open_slab, double seconds,
             bool (*is_short_of_memory)() = host_is_short_of_memory);

  Storage storage() const override { return {.parallel = true, .host_bytes = all_.count() * kFloatBytes}; }
  void write(const Box& box, const float* values) override;

  /// Call after the last write(). If the slab file is in use, sends it the values that are still held.
  void finish(const StopToken& stop);

  // Call these after finish().

  /// Returns true if the values are in memory, and false if they are in the slab file.
  bool holds_all() const { return slab_ == nullptr; }
  /// Writes these slices to the sink, on several threads. If the sink stores layers of several slices, it gets
  /// blocks that are a whole layer deep. `is_one_file` says whether all threads write into the same file.
  void write_to(Sink& sink, Range slices, Index layer_slices, bool is_one_file, const StopToken& stop) const;
  const ValueSample& sample() const { return sample_; }

 private:
  /// Returns whether a further box of this many voxels may be held. Once it is false, it stays so.
  bool may_hold(Index voxels);
  /// Returns the slab, which the first call opens.
  Sink& slab();
  /// Sends one of the held boxes to the open slab. Returns false if there was none.
  bool spill_one_box();

  const Box all_;
  const std::function<Sink&()> open_slab_;
  const double seconds_;
  bool (*const is_short_of_memory_)();
  const Stopwatch stopwatch_;
  std::atomic<Index> offered_voxels_ = 0;
  std::atomic<bool> was_short_of_memory_ = false;
  const HugePageArray<float> values_;
  ValueSample sample_;
  std::mutex mutex_;  ///< guards the members below
  std::vector<Box> held_;
  Sink* slab_ = nullptr;
};

}  // namespace ctrecon
