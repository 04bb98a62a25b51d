#include "base/tasks.hpp"

#include <atomic>
#include <exception>
#include <thread>

#include "ctrecon/errors.hpp"

namespace ctrecon {

void run_tasks(Index count, bool parallel, const ProgressCallback& on_progress,
               const std::function<void(Index)>& work) {
  const std::thread::id caller = std::this_thread::get_id();
  std::atomic<Index> finished = 0;
  std::atomic<bool> failed = false;
  std::exception_ptr failure;
#pragma omp parallel for schedule(dynamic) if (parallel)
  for (Index i = 0; i < count; ++i) {
    if (failed) continue;
    try {
      work(i);
      const double fraction = static_cast<double>(++finished) / static_cast<double>(count);
      if (on_progress && std::this_thread::get_id() == caller && !on_progress(fraction)) {
        throw Cancelled("stopped before the output was complete");
      }
    } catch (...) {
      if (!failed.exchange(true)) failure = std::current_exception();
    }
  }
  if (failure) std::rethrow_exception(failure);
}

}  // namespace ctrecon
