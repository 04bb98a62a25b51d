#pragma once

#include <string>
#include <vector>

#include "bench.hpp"

namespace ctrecon::bench {

/// Runs a program without a shell, and throws Error if it fails. Every few milliseconds it samples the process's
/// resident memory and, with `watch_gpu`, the fall in the free memory of GPU 0.
Timing run_watched(std::vector<std::string> command, bool watch_gpu);

}  // namespace ctrecon::bench
