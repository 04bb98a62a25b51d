#pragma once

// Which devices are worth using. A device is left out by giving it a problem.

#include <span>

#include "plan/tiling.hpp"

namespace ctrecon {

/// A device and the share that it would get.
struct Candidate {
  Device& device;
  Budget budget;
  Box output;
  Index slabs;
};

/// For a candidate whose smallest part still exceeds a limit.
void leave_out_as_too_small(const Job& job, const Candidate& candidate, const Excess& excess);

/// Judges from a sample of each candidate's parts, as a cramped one has very many. Returns whether any is left out.
bool leave_out_the_unfit(const Job& job, std::span<const Candidate> candidates);

}  // namespace ctrecon
