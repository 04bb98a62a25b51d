#pragma once

#include <memory>

#include "corrections/stages/row_span.hpp"
#include "geometry/pixel_lookup.hpp"

namespace ctrecon {

class Stage;
struct VirtualDetector;

/// Returns the stage that resamples frames of the shape `real` onto a virtual detector.
std::shared_ptr<const Stage> interpolation_stage(const VirtualDetector& detector, const Shape& real);

/// Gives each virtual pixel the value of the real frame where its ray meets that, by cubic convolution (Keys 1981).
/// The real frame's border pixels repeat beyond it.
struct InterpolateDetector {
  /// The four pixels around a position on one axis of the input, counted from the input's first, and their weights.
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

  CTRECON_HOST_DEVICE void operator()(const RowSpan& span) const {
    const PixelLookup lookup = lookups[span.view];
    const float* __restrict__ const frame = row_of(input, input.first[1], span.view);
    float* __restrict__ const values = row_of(output, span);
    for (int x = span.begin; x < span.end; ++x) {
      const PixelLookup::Pixel pixel = lookup.locate(static_cast<float>(x) - virtual_middle.column,
                                                     static_cast<float>(span.row) - virtual_middle.row);
      const Taps columns(pixel.column + real_middle.column, 0, input.size[0]);
      const Taps rows(pixel.row + real_middle.row, input.first[1], input.size[1]);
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

  Block<const float> input;
  Block<float> output;
  const PixelLookup* lookups;
  PixelLookup::Pixel virtual_middle;
  PixelLookup::Pixel real_middle;
};

}  // namespace ctrecon
