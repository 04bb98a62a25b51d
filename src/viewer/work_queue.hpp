#pragma once

#include <array>
#include <atomic>
#include <functional>

#include "base/thread_pool.hpp"
#include "ctrecon/run.hpp"

namespace ctrecon::viewer {

/// Runs the requests one after the other, on one thread. A newer request on a channel cancels the older ones there.
class WorkQueue {
 public:
  /// Each pane of the page has a channel. A request without one is never superseded.
  enum class Channel { z, y, x, frame, sinogram, settings, estimate, none };

  /// `should_stop` ends all work.
  explicit WorkQueue(std::function<bool()> should_stop) : should_stop_(std::move(should_stop)) {}

  /// Waits until `work` has run, and passes its exception on. Throws Cancelled if it was superseded before it
  /// began.
  void run(Channel channel, const std::function<void()>& work);
  /// Returns the callback with which the library learns that the running work has been superseded.
  ProgressCallback on_progress() const {
    return [this](double /*fraction*/) { return is_wanted(); };
  }

 private:
  bool is_wanted() const;

  const std::function<bool()> should_stop_;
  /// The number of the newest request on each channel.
  std::array<std::atomic<Index>, static_cast<int>(Channel::none) + 1> newest_{};
  /// Only the thread of the work uses these two.
  Channel running_channel_ = Channel::none;
  Index running_number_ = 0;
  ThreadPool thread_{1};
};

}  // namespace ctrecon::viewer
