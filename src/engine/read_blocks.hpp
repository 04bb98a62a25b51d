#pragma once

#include <algorithm>
#include <vector>

#include "base/host_limits.hpp"
#include "engine/streams.hpp"

namespace ctrecon {

/// Cuts a box of a source into blocks for reading it piece by piece, in the order of the frames. Each block is a
/// band of whole rows with about a million samples, and no compressed chunk of the source is split between two
/// blocks.
inline std::vector<Box> blocks_to_read(const Source& source, const Box& box) {
  constexpr Index kSamples = Index{1} << 20;
  const auto [frames, rows, columns] = source.storage().decoded_chunk.value_or(Shape{1, 1, 1});
  const Index band = rows * std::max<Index>(kSamples / (frames * rows * box.x.size()), 1);
  std::vector<Box> blocks;
  for (const Range z : cut(box.z, frames)) {
    for (const Range y : cut(box.y, band)) blocks.push_back({box.x, y, z});
  }
  return blocks;
}

/// Returns how many threads may read at once, if each takes `thread_bytes` of a budget of `bytes`. It is at
/// least 1.
inline Index threads_within(Index bytes, Index thread_bytes) {
  return std::clamp<Index>(bytes / std::max<Index>(thread_bytes, 1), 1, std::min(host_threads(), kTransferThreads));
}

}  // namespace ctrecon
