#pragma once

#include <vector>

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

}  // namespace ctrecon
