#pragma once

#include <algorithm>
#include <cmath>
#include <vector>

#include "engine/read_blocks.hpp"

namespace ctrecon {

/// Evenly spread rows of one frame, as they are stored.
struct SampledRows {
  /// Reads at most `most_rows` rows of a frame from a stack of the given shape.
  SampledRows(const Source& stack, const Shape& shape, Index frame, Index most_rows)
      : columns(shape[2]), stride(ceil_div(shape[1], most_rows)) {
    with_sample_type(stack.storage().type, [&]<class Sample>(Sample) {
      for (const Box& block : blocks_to_read(stack, {{0, columns}, {0, shape[1]}, {frame, frame + 1}})) {
        std::vector<Sample> samples(block.count());
        stack.read(block, samples.data());
        for (Index row = round_up(block.y.begin, stride); row < block.y.end; row += stride) {
          const Sample* const first = &samples[block.offset(0, row, frame)];
          values.insert(values.end(), first, first + columns);
        }
      }
    });
  }

  Index rows() const { return std::ssize(values) / columns; }

  Index columns;
  /// Sampled row i is row i * stride of the frame.
  Index stride;
  std::vector<float> values;
};

/// A sorted sample of the finite values in a part of some sampled rows.
class Levels {
 public:
  Levels(const SampledRows& image, Range columns, Range rows) {
    for (Index row = rows.begin; row < rows.end; ++row) {
      for (Index column = columns.begin; column < columns.end; column += ceil_div(columns.size(), 128)) {
        if (const float value = image.values[row * image.columns + column]; std::isfinite(value))
          values_.push_back(value);
      }
    }
    std::ranges::sort(values_);
  }
  Levels(const SampledRows& image, Range columns) : Levels(image, columns, {0, image.rows()}) {}
  explicit Levels(const SampledRows& image) : Levels(image, {0, image.columns}) {}

  double percentile(Index percent) const {
    return values_.empty() ? 0 : values_[(std::ssize(values_) - 1) * percent / 100];
  }

 private:
  std::vector<float> values_;
};

}  // namespace ctrecon
