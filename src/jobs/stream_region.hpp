#pragma once

#include "jobs/binned_region.hpp"

namespace ctrecon {

/// Receives the blocks that stream_region() reads.
struct BlockReceiver {
  /// Takes a dense array of the block's values. Any thread may call it.
  std::function<void(const Box& block, const float* values)> take;
  /// Only the members `parallel` and `host_bytes` of this description are used.
  Storage storage{.parallel = true};
  /// If this is set, it takes the samples as they are stored, in place of `take`. The region must not be binned.
  std::function<void(const Box& block, const void* samples)> take_stored{};
};

/// Reads disjoint boxes of the region block by block, and passes each block on while others are being read. The
/// blocks start in the order of the boxes and in rising z, and none falls far behind. The buffers, with those of
/// the source and the receiver, stay within `host_memory`, which is 0 for the default.
///
/// Throws InputError if that memory cannot hold one block, and Cancelled if `on_progress` returns false.
void stream_region(const BinnedRegion& region, const std::vector<Box>& boxes, const BlockReceiver& receiver,
                   Index host_memory, const ProgressCallback& on_progress);

}  // namespace ctrecon
