#pragma once

#include <memory>

#include "corrections/stages/row_span.hpp"

namespace ctrecon {

class Stage;

/// Returns the stage that joins pixels into bins. With `of_transmission`, it averages the transmissions, as a
/// larger pixel would sum the counts, so that one starved pixel does not dominate its bin.
std::shared_ptr<const Stage> binning_stage(Index bin_columns, Index bin_rows, bool of_transmission);

struct JoinPixels {
  Block<const float> input;
  Block<float> output;
  int bin_columns;
  int bin_rows;
  bool of_transmission;

  CTRECON_HOST_DEVICE void operator()(const RowSpan& span) const {
    float* __restrict__ const sums = row_of(output, span);
    for (int x = span.begin; x < span.end; ++x) sums[x] = 0;
    for (int row = span.row * bin_rows; row < (span.row + 1) * bin_rows; ++row) {
      for (int column = 0; column < bin_columns; ++column) {
        const float* __restrict__ const values = row_of(input, row, span.view) + column;
        for (int x = span.begin; x < span.end; ++x) {
          const float value = values[Index{x} * bin_columns];
          sums[x] += of_transmission ? exponential(-value) : value;
        }
      }
    }
    const float pixels = static_cast<float>(bin_columns) * static_cast<float>(bin_rows);
    for (int x = span.begin; x < span.end; ++x)
      sums[x] = of_transmission ? -logarithm(sums[x] / pixels) : sums[x] / pixels;
  }
};

}  // namespace ctrecon
