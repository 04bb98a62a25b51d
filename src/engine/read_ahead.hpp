#pragma once

#include <condition_variable>
#include <cstddef>
#include <future>
#include <mutex>
#include <vector>

#include "base/huge_pages.hpp"
#include "base/thread_pool.hpp"
#include "engine/streams.hpp"

namespace ctrecon {

/// Decodes a compressed source ahead of the device that reads it, so that decoding goes on while the device
/// computes. The decoded views wait in a ring of slots, each of which holds a group of views as deep as a chunk.
///
/// Only one thread may read from it. Any order of reads gives the right samples, but a view is decoded again if it
/// is read after a later group, unless keep() has named it.
class ReadAhead final : public Source {
 public:
  /// The ring holds at most `views` views of the box `window`, in which all reads must lie. At most `most_threads`
  /// threads of the pool decode at once.
  ReadAhead(const Source& source, const Box& window, Index views, ThreadPool& pool, Index most_threads);
  ReadAhead(const ReadAhead&) = delete;
  ReadAhead& operator=(const ReadAhead&) = delete;
  /// Waits for the groups that are being decoded, and drops those that have not been started.
  ~ReadAhead() override;

  Storage storage() const override { return {.type = type_}; }
  /// Throws what the source threw while it decoded one of the box's views.
  void read(const Box& box, void* samples) const override;

  /// Begins to fill the ring with the window's first views. Otherwise the decoding begins with the first read.
  void start() const;
  /// Replaces the number of threads that may decode at once.
  void limit_threads_to(Index most_threads);
  /// Names views that are about to be read more than once. They stay in the ring if it can hold them all.
  void keep(Range views);
  /// Returns the time spent in read(), which includes waiting for the decoding.
  double seconds() const { return seconds_; }

 private:
  struct Slot {
    Index group = -1;
    std::shared_future<void> decoded{};
  };

  Range groups_of(Range views) const { return {views.begin / depth_, ceil_div(views.end, depth_)}; }
  Box box_of(Range groups) const;
  Slot& slot_of(Index group) const { return slots_[group % std::ssize(slots_)]; }
  std::byte* samples_of(Index group) const;
  /// Has the pool decode a group into its slot, unless the slot has that group already.
  void request(Index group) const;
  void decode(Index group) const;

  const Source& source_;
  const Box window_;
  const SampleType type_;
  const Index depth_;  ///< the views in a group
  ThreadPool& pool_;
  mutable std::vector<Slot> slots_;
  const HugePageArray<std::byte> samples_;
  Range kept_groups_{};
  mutable double seconds_ = 0;

  mutable std::mutex mutex_;  ///< guards the members below
  mutable std::condition_variable may_decode_;
  Index most_threads_;
  /// `arrived_` counts the decoding tasks that have reached a thread, and `ended_` counts the tasks that have
  /// ended. The tasks start in the order of their arrival.
  mutable Index arrived_ = 0;
  mutable Index ended_ = 0;
  bool is_closing_ = false;
};

}  // namespace ctrecon
