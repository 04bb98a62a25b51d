#pragma once

#include <optional>
#include <vector>

#include "plan/job.hpp"

namespace ctrecon {

/// A box cut into parts that all fit one set of buffers on one device.
struct Tiling {
  std::vector<Part> parts{};
  /// The number of all parts, including those that a sample leaves out.
  Index count = 0;
  Buffers buffers{};
  Limit limit = Limit::none;
  /// If this is set, there are no parts, because even the smallest sensible part exceeds this limit.
  std::optional<Excess> excess{};
};

/// Returns the first limit that the buffers exceed, if there is one.
std::optional<Excess> excess_of(const Job& job, const Budget& budget, const Buffers& buffers);

/// Cuts `output` into the largest parts that fit the budget. It cuts along z first, and along y and x only if a
/// slab of kRunLength slices is too big. A projection may be cut into bands of rows instead.
///
/// `slabs` is the least number of slabs wanted. With a `sample`, only that many parts are worked out, which is
/// enough for an estimate but not for a run.
Tiling tile(const Job& job, const Budget& budget, const Box& output, Index slabs = 1, Index sample = kUnlimited);

}  // namespace ctrecon
