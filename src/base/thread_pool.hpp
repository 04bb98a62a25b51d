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

/// Threads that sleep between tasks, for work that blocks. A pool of one runs its tasks in order.
class ThreadPool {
 public:
  explicit ThreadPool(Index threads);
  ThreadPool(const ThreadPool&) = delete;
  ThreadPool& operator=(const ThreadPool&) = delete;
  /// Finishes the tasks that were submitted.
  ~ThreadPool();

  Index size() const { return static_cast<Index>(threads_.size()); }
  std::future<void> submit(std::function<void()> task);
  /// Runs task(0) to task(count - 1), the first on the calling thread. Waits for all, then throws if one did.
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

/// Waits for the task, if there is one, and throws what it threw.
inline void settle(std::future<void>& task) {
  if (task.valid()) task.get();
}

}  // namespace ctrecon
