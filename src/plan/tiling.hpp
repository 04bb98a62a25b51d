#pragma once

#include <optional>
#include <vector>

#include "plan/job.hpp"

namespace ctrecon {

/// A box cut into parts that all fit one set of buffers on one device.
struct Tiling {
  std::vector<Part> parts{};
  Index count = 0;  ///< of all parts, also of those that a sample leaves out
  Buffers buffers{};
  Limit limit = Limit::none;
  /// If set, there are no parts: this is what the smallest sensible one still exceeds.
  std::optional<Excess> excess{};
};

/// The first limit that the buffers exceed.
std::optional<Excess> excess_of(const Job& job, const Budget& budget, const Buffers& buffers);

/// Cuts along z first, and along y and x only when a slab of kRunLength slices is too big. Pixels may be cut into
/// bands of rows instead.
/// `slabs` is the least number of slabs wanted, so that writing overlaps compute and there is work to take over.
/// With a `sample`, only so many parts are worked out: enough for an estimate, but not to run.
Tiling tile(const Job& job, const Budget& budget, const Box& output, Index slabs = 1, Index sample = kUnlimited);

}  // namespace ctrecon
