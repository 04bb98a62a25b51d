#pragma once

#include <functional>

#include "ctrecon/run.hpp"

namespace ctrecon {

/// Calls work(0) to work(count - 1) in parallel, and starts them in about that order. It uses all cores, but at
/// most `threads`. The calling thread takes part, and is the only one that calls `on_progress`. After a failure no
/// more tasks start, and the first exception is rethrown. Throws Cancelled if `on_progress` returns false.
void run_tasks(Index count, Index threads, const ProgressCallback& on_progress,
               const std::function<void(Index)>& work);

}  // namespace ctrecon
