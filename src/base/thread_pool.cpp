#include "base/thread_pool.hpp"

#include <string>
#include <system_error>

#include "ctrecon/errors.hpp"

namespace ctrecon {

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

void ThreadPool::work() {
  while (true) {
    std::unique_lock lock(mutex_);
    wake_.wait(lock, [this] { return stopping_ || !tasks_.empty(); });
    if (tasks_.empty()) return;
    std::packaged_task<void()> task = std::move(tasks_.front());
    tasks_.pop_front();
    lock.unlock();
    task();
  }
}

}  // namespace ctrecon
