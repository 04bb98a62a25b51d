#pragma once

#include <condition_variable>
#include <deque>
#include <functional>
#include <future>
#include <mutex>
#include <thread>
#include <vector>

#include "ctrecon/array.hpp"

namespace ctrecon {

/// A pool for tasks that block, such as file I/O. Its threads sleep between tasks. A pool of one thread runs the
/// tasks in the order in which they were submitted.
class ThreadPool {
 public:
  explicit ThreadPool(Index threads);
  ThreadPool(const ThreadPool&) = delete;
  ThreadPool& operator=(const ThreadPool&) = delete;
  /// Finishes the tasks that were submitted.
  ~ThreadPool();

  Index size() const { return static_cast<Index>(threads_.size()); }
  std::future<void> submit(std::function<void()> task);
  /// Runs task(0) on the calling thread and task(1) to task(count - 1) in the pool. Waits for all of them, and then
  /// rethrows the exception of the failed task with the lowest index, if there is one.
  void for_each(Index count, const std::function<void(Index)>& task);

 private:
  void work();
  void stop();

  std::mutex mutex_;
  std::condition_variable wake_;
  std::deque<std::packaged_task<void()>> tasks_;
  bool stopping_ = false;
  std::vector<std::thread> threads_;
};

/// Waits for the task and rethrows its exception. Does nothing if the future holds no task.
inline void wait_and_rethrow(std::future<void>& task) {
  if (task.valid()) task.get();
}

}  // namespace ctrecon
