#pragma once

#include <vector>

#include "base/sample_type.hpp"
#include "engine/streams.hpp"

namespace ctrecon {

/// Returns the samples of at most `most_rows` rows from the middle of one frame, as [row, column]. `frames` is the
/// whole box of the stack.
inline std::vector<float> middle_rows(const Source& stack, const Box& frames, Index frame, Index most_rows) {
  const Index rows = std::min(frames.y.size(), most_rows);
  const Index first = (frames.y.size() - rows) / 2;
  const Box band{frames.x, {first, first + rows}, {frame, frame + 1}};
  return with_sample_type(stack.storage().type, [&]<class Sample>(Sample) {
    std::vector<Sample> samples(band.count());
    stack.read(band, samples.data());
    return std::vector<float>(samples.begin(), samples.end());
  });
}

}  // namespace ctrecon
