#pragma once

#include <string>
#include <vector>

#include "bench.hpp"

namespace ctrecon::bench {

/// Runs a program without a shell, and throws Error if it fails. Every few milliseconds it looks at the process's
/// resident memory and, with `watch_gpu`, at how far the free memory of GPU 0 has fallen.
Timing run_watched(std::vector<std::string> command, bool watch_gpu);

}  // namespace ctrecon::bench
