#pragma once

#include <memory>

#include "corrections/stages/row_span.hpp"
#include "geometry/pixel_lookup.hpp"

namespace ctrecon {

class Stage;
struct VirtualDetector;

/// Returns the stage that resamples frames of the shape `real` onto a virtual detector.
std::shared_ptr<const Stage> interpolation_stage(const VirtualDetector& detector, const Shape& real);

/// The cubic convolution (Keys 1981) that gives each virtual pixel the value of the real frame where its ray meets
/// that frame. The real frame's border pixels repeat beyond it.
struct DetectorInterpolation {
  /// The four pixels around a position on one axis of the real frame, counted from `first`, and their weights.
  struct Taps {
    CTRECON_HOST_DEVICE Taps(float position, int first, int count) {
      const float within =
          lesser(greater(position, static_cast<float>(first - 2)), static_cast<float>(first + count + 1));
      const float lower = floorf(within);
      const float t = within - lower;
      for (int i = 0; i < 4; ++i) index[i] = clamped(static_cast<int>(lower) - first + i - 1, count);
      weight[0] = -0.5F * t * (1 - t) * (1 - t);
      weight[1] = 1 + t * t * (1.5F * t - 2.5F);
      weight[3] = -0.5F * t * t * (1 - t);
      weight[2] = 1 - weight[0] - weight[1] - weight[3];
    }

    int index[4];
    float weight[4];
  };

  /// Returns where the ray of a virtual pixel meets the real frame, in the indices of that frame.
  CTRECON_HOST_DEVICE PixelLookup::Pixel locate(const PixelLookup& lookup, int column, int row) const {
    const PixelLookup::Pixel pixel = lookup.locate(static_cast<float>(column) - virtual_middle.column,
                                                   static_cast<float>(row) - virtual_middle.row);
    return {pixel.column + real_middle.column, pixel.row + real_middle.row};
  }

  Block<const float> input;
  Block<float> output;
  const PixelLookup* lookups;
  PixelLookup::Pixel virtual_middle;
  PixelLookup::Pixel real_middle;
};

/// Sets the virtual pixels of the output from the real pixels of the input.
struct InterpolateDetector : DetectorInterpolation {
  CTRECON_HOST_DEVICE void operator()(const RowSpan& span) const {
    const PixelLookup lookup = lookups[span.view];
    const float* __restrict__ const frame = row_of(input, input.first[1], span.view);
    float* __restrict__ const values = row_of(output, span);
    for (int x = span.begin; x < span.end; ++x) {
      const PixelLookup::Pixel pixel = locate(lookup, x, span.row);
      const Taps columns(pixel.column, 0, input.size[0]);
      const Taps rows(pixel.row, input.first[1], input.size[1]);
      float sum = 0;
      for (int j = 0; j < 4; ++j) {
        const float* const row = frame + rows.index[j] * input.stride[1];
        float in_row = 0;
        for (int i = 0; i < 4; ++i) in_row += columns.weight[i] * row[columns.index[i]];
        sum += rows.weight[j] * in_row;
      }
      values[x] = sum;
    }
  }
};

/// The transpose of InterpolateDetector. It adds a span of the input's virtual pixels to the real pixels that the
/// output holds. Spans of one view add to the same pixels, so on the CPU one thread must take the whole view, and
/// on a GPU the order of the sums varies.
struct SpreadToDetector : DetectorInterpolation {
  CTRECON_HOST_DEVICE void operator()(const RowSpan& span) const {
    const float* const values = row_of(input, span);
    for (int x = span.begin; x < span.end; ++x) {
      const PixelLookup::Pixel pixel = locate(lookups[span.view], x, span.row);
      const Taps columns(pixel.column, 0, real_columns);
      const Taps rows(pixel.row, 0, real_rows);
      for (int tap = 0; tap < 16; ++tap) {
        const int column = columns.index[tap % 4] - output.first[0];
        const int row = rows.index[tap / 4] - output.first[1];
        if (column < 0 || column >= output.size[0] || row < 0 || row >= output.size[1]) continue;
        float& sum = output.at(column, row, span.view - output.first[2]);
        const float term = columns.weight[tap % 4] * rows.weight[tap / 4] * values[x];
#ifdef __CUDA_ARCH__
        atomicAdd(&sum, term);
#else
        sum += term;
#endif
      }
    }
  }

  int real_columns;
  int real_rows;
};

}  // namespace ctrecon
