#pragma once

#include "cpu/computation.hpp"

namespace ctrecon::cpu {

/// A ray-driven projector reports its progress after each thread's rays have crossed about this many slices, which
/// takes a few hundredths of a second.
inline constexpr Index kSamplesPerRound = Index{1} << 25;

/// Runs `count` tasks on all threads, and calls `pace` after each round. In one task, rays cross about `samples`
/// slices in all. Returns false if `pace` has stopped the work.
template <class Task>
bool in_rounds(const ExecutorSetup& setup, Index count, Index samples, const Pace& pace, Task task) {
  const Index threads = setup.device.processors;
  for (const Range round : cut({0, count}, threads * std::max<Index>(kSamplesPerRound / samples, 2))) {
#pragma omp parallel for schedule(dynamic) num_threads(threads)
    for (Index i = round.begin; i < round.end; ++i) task(i);
    if (!pace(static_cast<double>(round.end) / static_cast<double>(count))) return false;
  }
  return true;
}

}  // namespace ctrecon::cpu
