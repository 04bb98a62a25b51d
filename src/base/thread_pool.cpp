#include "base/thread_pool.hpp"

#include <string>
#include <system_error>
#include <utility>

#include "base/stopwatch.hpp"
#include "base/thread_placement.hpp"
#include "ctrecon/errors.hpp"

namespace ctrecon {
namespace {

/// Waking a thread can take as long as its share of a copy, so a thread polls for this long before it sleeps.
constexpr double kPollSeconds = 5e-4;

/// The state of one call of ThreadPool::share(). Helpers that come too late may outlive the call.
class SharedWork {
 public:
  SharedWork(Index count, const std::function<void(Index)>& task) : count_(count), task_(task), left_(count) {}

  void take_part() {
    for (Index i = next_++; i < count_; i = next_++) {
      try {
        if (!failed_) task_(i);
      } catch (...) {
        if (!failed_.exchange(true)) failure_ = std::current_exception();
      }
      if (--left_ == 0) left_.notify_one();
    }
  }

  void wait_and_rethrow() {
    const Stopwatch stopwatch;
    while (left_ > 0 && stopwatch.seconds() < kPollSeconds) std::this_thread::yield();
    for (Index left = left_; left > 0; left = left_) left_.wait(left);
    if (failure_) std::rethrow_exception(std::exchange(failure_, nullptr));
  }

 private:
  const Index count_;
  const std::function<void(Index)>& task_;
  std::atomic<Index> next_ = 0;
  std::atomic<Index> left_;
  std::atomic<bool> failed_ = false;
  std::exception_ptr failure_;
};

}  // namespace

ThreadPool::ThreadPool(Index threads) {
  try {
    for (Index i = 0; i < threads; ++i) threads_.emplace_back([this] { work(); });
  } catch (const std::system_error& error) {
    stop();
    throw Error(std::string("cannot start a thread: ") + error.what() +
                "; raise the limits on processes and memory (ulimit -u, -v), or lower OMP_NUM_THREADS");
  } catch (...) {
    stop();
    throw;
  }
}

ThreadPool::~ThreadPool() { stop(); }

void ThreadPool::stop() {
  {
    const std::lock_guard lock(mutex_);
    stopping_ = true;
  }
  wake_.notify_all();
  for (std::thread& thread : threads_) thread.join();
}

std::future<void> ThreadPool::submit(std::function<void()> task) {
  std::packaged_task<void()> packaged(std::move(task));
  std::future<void> result = packaged.get_future();
  {
    const std::lock_guard lock(mutex_);
    tasks_.push_back(std::move(packaged));
    waiting_tasks_ = tasks_.size();
  }
  wake_.notify_one();
  return result;
}

void ThreadPool::for_each(Index count, const std::function<void(Index)>& task) {
  if (count == 0) return;
  std::packaged_task<void()> first([&] { task(0); });
  std::vector<std::future<void>> results;
  results.push_back(first.get_future());
  for (Index i = 1; i < count; ++i) results.push_back(submit([&task, i] { task(i); }));
  first();
  for (const auto& result : results) result.wait();
  for (auto& result : results) result.get();
}

void ThreadPool::share(Index count, Index helpers, const std::function<void(Index)>& task) {
  const auto work = std::make_shared<SharedWork>(count, task);
  helpers = std::min({helpers, count - 1, size()});
  if (helpers > 0) {
    polls_ = true;
    {
      const std::lock_guard lock(mutex_);
      // The caller is waiting for this work, so it goes before tasks that were submitted for later.
      for (Index i = 0; i < helpers; ++i) tasks_.emplace_front([work] { work->take_part(); });
      waiting_tasks_ = tasks_.size();
    }
    wake_.notify_all();
  }
  work->take_part();
  work->wait_and_rethrow();
}

void ThreadPool::poll_for_a_task() const {
  const Stopwatch stopwatch;
  while (polls_ && waiting_tasks_ == 0 && stopwatch.seconds() < kPollSeconds) std::this_thread::yield();
}

void ThreadPool::work() {
  run_on_all_cores();
  while (true) {
    poll_for_a_task();
    std::unique_lock lock(mutex_);
    wake_.wait(lock, [this] { return stopping_ || !tasks_.empty(); });
    if (tasks_.empty()) return;
    std::packaged_task<void()> task = std::move(tasks_.front());
    tasks_.pop_front();
    waiting_tasks_ = tasks_.size();
    lock.unlock();
    task();
  }
}

}  // namespace ctrecon
