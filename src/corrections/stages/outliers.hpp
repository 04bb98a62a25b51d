#pragma once

#include <cmath>
#include <memory>

#include "corrections/stages/row_span.hpp"

namespace ctrecon {

class Stage;

/// Returns the stage that replaces each line integral that lies more than `depth` below the median of its 3 x 3
/// pixels by that median. A stray photon only ever brightens a pixel, so thin dense details stay. The frame is
/// mirrored at its borders.
std::shared_ptr<const Stage> outlier_stage(double depth, Index rows);

CTRECON_HOST_DEVICE float median_of_three(float a, float b, float c) {
  return greater(lesser(a, b), lesser(greater(a, b), c));
}

struct RemoveOutliers {
  Block<const float> input;
  Block<float> output;
  int rows;
  float depth;

  static CTRECON_HOST_DEVICE int mirrored(int index, int size) {
    return clamped(index < 0 ? 1 : (index < size ? index : size - 2), size);
  }

  /// The median of nine values is the median of three: the greatest of the rows' least values, the median of their
  /// medians, and the least of their greatest values.
  static CTRECON_HOST_DEVICE float median_of(const float* const (&lines)[3], int left, int x, int right) {
    float low[3];
    float middle[3];
    float high[3];
    for (int i = 0; i < 3; ++i) {
      low[i] = lesser(lesser(lines[i][left], lines[i][x]), lines[i][right]);
      middle[i] = median_of_three(lines[i][left], lines[i][x], lines[i][right]);
      high[i] = greater(greater(lines[i][left], lines[i][x]), lines[i][right]);
    }
    return median_of_three(greater(greater(low[0], low[1]), low[2]),
                           median_of_three(middle[0], middle[1], middle[2]),
                           lesser(lesser(high[0], high[1]), high[2]));
  }

  CTRECON_HOST_DEVICE void operator()(const RowSpan& span) const {
    const float* const lines[3] = {row_of(input, mirrored(span.row - 1, rows), span.view), row_of(input, span),
                                   row_of(input, mirrored(span.row + 1, rows), span.view)};
    float* __restrict__ const values = row_of(output, span);
    const int columns = input.size[0];
    const auto cleaned = [&, least = depth](int left, int x, int right) {
      const float median = median_of(lines, left, x, right);
      return median > lines[1][x] + least ? median : lines[1][x];
    };
    // The first and the last column are taken apart, so that the loop over the others can be vectorized.
    const int end = span.end < columns ? span.end : columns - 1;
    CTRECON_VECTORIZE
    for (int x = span.begin > 0 ? span.begin : 1; x < end; ++x) values[x] = cleaned(x - 1, x, x + 1);
    if (span.begin == 0) values[0] = cleaned(mirrored(-1, columns), 0, mirrored(1, columns));
    if (span.end == columns) values[end] = cleaned(mirrored(end - 1, columns), end, mirrored(columns, columns));
  }
};

}  // namespace ctrecon
