#pragma once

#include <functional>

#include "ctrecon/run.hpp"

namespace ctrecon {

/// Calls work(0) to work(count - 1), in about that order: on all cores, but at most `threads`. The calling thread
/// is one of them, and reports progress. Throws what the first to fail threw, or Cancelled.
void run_tasks(Index count, Index threads, const ProgressCallback& on_progress,
               const std::function<void(Index)>& work);

}  // namespace ctrecon
