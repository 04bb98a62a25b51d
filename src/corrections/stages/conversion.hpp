#pragma once

#include "corrections/stages/row_span.hpp"

namespace ctrecon {

/// Converts samples to float32. Its strides may be negative or swapped, so it also flips and transposes frames. It
/// is the only row function whose spans need not start at column 0.
template <class Sample>
struct Convert {
  const Sample* samples;
  /// The sample for a column, row and view is samples[origin + (column, row, view) . strides].
  Index origin;
  Index strides[3];
  Block<float> output;

  CTRECON_HOST_DEVICE void operator()(const RowSpan& span) const {
    const Index first = origin + span.begin * strides[0] + span.row * strides[1] + span.view * strides[2];
    const Sample* __restrict__ const from = samples + first;
    float* __restrict__ const to = row_of(output, span) + (span.begin - output.first[0]);
    const int count = span.end - span.begin;
    if (strides[0] == 1) {
      for (int i = 0; i < count; ++i) to[i] = static_cast<float>(from[i]);
    } else {
      for (int i = 0; i < count; ++i) to[i] = static_cast<float>(from[i * strides[0]]);
    }
  }
};

/// Returns the row function that copies values from one block to the same place in another.
inline Convert<float> copying(const Block<const float>& from, const Block<float>& to) {
  const Index origin = -(from.first[0] + from.first[1] * from.stride[1] + from.first[2] * from.stride[2]);
  return {from.values, origin, {1, from.stride[1], from.stride[2]}, to};
}

}  // namespace ctrecon
