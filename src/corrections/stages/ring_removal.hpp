#pragma once

#include <memory>

#include "corrections/stages/row_span.hpp"
#include "corrections/stages/table.hpp"

namespace ctrecon {

class Stage;

/// This slope marks a pixel whose values are useless, and which gets the mean of its two corrected neighbours in
/// the row. Such a pixel is never at an end of the row, nor beside another.
inline constexpr float kReplacedPixel = 1;

/// The error of each pixel of the binned detector, which is offset + slope * p for a line integral p. The table of
/// slopes may be empty.
struct RingTables {
  Table offsets{};
  Table slopes{};
};

/// Returns the stage that subtracts those errors from every view.
std::shared_ptr<const Stage> ring_stage(RingTables rings);

struct RemoveRings {
  Block<const float> input;
  Block<float> output;
  Block<const float> offsets;
  Block<const float> slopes;

  CTRECON_HOST_DEVICE void operator()(const RowSpan& span) const {
    const float* const values = row_of(input, span);
    float* __restrict__ const cleaned = row_of(output, span);
    const float* const offset = row_of(offsets, span.row);
    if (slopes.values == nullptr) {
      for (int x = span.begin; x < span.end; ++x) cleaned[x] = values[x] - offset[x];
      return;
    }
    const float* const slope = row_of(slopes, span.row);
    const auto corrected = [&](int x) { return values[x] - (offset[x] + slope[x] * values[x]); };
    for (int x = span.begin; x < span.end; ++x) cleaned[x] = corrected(x);
    for (int x = span.begin; x < span.end; ++x) {
      if (slope[x] == kReplacedPixel) cleaned[x] = (corrected(x - 1) + corrected(x + 1)) / 2;
    }
  }
};

}  // namespace ctrecon
