#include "base/tasks.hpp"

#include <omp.h>

#include <algorithm>
#include <atomic>
#include <exception>
#include <thread>

#include "ctrecon/errors.hpp"

namespace ctrecon {

void run_tasks(Index count, Index threads, const ProgressCallback& on_progress,
               const std::function<void(Index)>& work) {
  const std::thread::id caller = std::this_thread::get_id();
  std::atomic<Index> finished = 0;
  std::atomic<bool> failed = false;
  std::exception_ptr failure;
#pragma omp parallel for schedule(dynamic) num_threads(std::clamp <Index>(threads, 1, omp_get_max_threads()))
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
