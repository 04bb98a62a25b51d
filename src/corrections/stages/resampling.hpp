#pragma once

// Resamples an upright virtual detector onto a rolled, tilted or curved one, and applies the exact transpose. The
// weights are in geometry/pixel_map.hpp.

#include "corrections/stages/row_span.hpp"
#include "geometry/pixel_map.hpp"

namespace ctrecon {

/// The weights cost more than their use, so one call serves up to this many views that have the same map.
inline constexpr int kViewsResampledAtOnce = 8;

/// The base of the resampling and its transpose. A call takes `views` views, beginning with the view of its span.
struct Resampling {
  CTRECON_HOST_DEVICE PixelWeights weights_of(int column, int row) const {
    return {map.image_of(center_of(column, 0), center_of(row, 1)), map.turns_pixels};
  }

  CTRECON_HOST_DEVICE float center_of(int index, int axis) const {
    return static_cast<float>(index) + 0.5F - map.middle[axis];
  }

  /// Returns the first pixel of the block whose center lies at `position` or beyond, or else the block's end.
  CTRECON_HOST_DEVICE int first_from(float position, int axis) const {
    const auto first = static_cast<float>(input.first[axis]);
    const float index = ceilf(position + map.middle[axis] - 0.5F);
    return static_cast<int>(lesser(greater(index, first), first + static_cast<float>(input.size[axis])));
  }

  CTRECON_HOST_DEVICE void add_to(float (&sums)[kViewsResampledAtOnce], float factor, int column, int row,
                                  int first_view) const {
    const float* const value = row_of(input, row, first_view) + (column - input.first[0]);
    CTRECON_UNROLL
    for (int i = 0; i < kViewsResampledAtOnce; ++i) {
      if (i < views) sums[i] += factor * value[i * input.stride[2]];
    }
  }

  Block<const float> input;
  Block<float> output;
  PixelMap map;
  int views;
};

/// Adds the virtual pixels of the input to the real pixels of the output. Virtual pixels outside the input count as
/// 0.
struct ResampleToDetector : Resampling {
  CTRECON_HOST_DEVICE void operator()(const RowSpan& span) const {
    for (int x = span.begin; x < span.end; ++x) {
      const PixelWeights weights = weights_of(x, span.row);
      int begin[2];
      int end[2];
      for (int axis = 0; axis < 2; ++axis) {
        begin[axis] = first_from(weights.center(axis) - weights.reach(axis), axis);
        end[axis] = first_from(weights.center(axis) + weights.reach(axis), axis);
      }
      float sums[kViewsResampledAtOnce] = {};
      sum_pixels(weights, begin, end, span.view, sums);
      float* const pixel = row_of(output, span) + (x - output.first[0]);
      CTRECON_UNROLL
      for (int i = 0; i < kViewsResampledAtOnce; ++i) {
        if (i < views) pixel[i * output.stride[2]] += sums[i];
      }
    }
  }

  CTRECON_HOST_DEVICE void sum_pixels(const PixelWeights& weights, const int (&begin)[2], const int (&end)[2],
                                      int view, float (&sums)[kViewsResampledAtOnce]) const {
#ifndef __CUDA_ARCH__
    // A CPU computes each column's factor once. On a GPU, that array would not stay in registers.
    constexpr int kMostColumns = 8;
    if (!map.turns_pixels && end[0] - begin[0] <= kMostColumns) {
      float of_columns[kMostColumns];
      for (int i = 0; i < kMostColumns; ++i) of_columns[i] = weights.of_column(center_of(begin[0] + i, 0));
      for (int row = begin[1]; row < end[1]; ++row) {
        const float of_row = weights.of_row(center_of(row, 1));
        for (int column = begin[0]; column < end[0]; ++column)
          add_to(sums, of_columns[column - begin[0]] * of_row, column, row, view);
      }
      return;
    }
#endif
    for (int row = begin[1]; row < end[1]; ++row) {
      for (int column = begin[0]; column < end[0]; ++column)
        add_to(sums, weights.at(center_of(column, 0), center_of(row, 1)), column, row, view);
    }
  }
};

/// Sets the virtual pixels of the output to the transpose of ResampleToDetector, applied to the input's real
/// pixels. Each virtual pixel collects its own terms, so the sums have a fixed order.
struct SpreadToUpright : Resampling {
  CTRECON_HOST_DEVICE void operator()(const RowSpan& span) const {
    for (int x = span.begin; x < span.end; ++x) {
      PixelRectangle area{{INFINITY, INFINITY}, {-INFINITY, -INFINITY}};
      int images = 0;
      for (int corner = 0; corner < 4; ++corner) {
        const PixelImage image =
            map.to_detector.image_of(center_of(x, 0) + (corner % 2 == 0 ? -map.reach[0] : map.reach[0]),
                                     center_of(span.row, 1) + (corner < 2 ? -map.reach[1] : map.reach[1]));
        images += image.exists ? 1 : 0;
        for (int axis = 0; axis < 2; ++axis) {
          area.low[axis] = lesser(area.low[axis], image.exists ? image.center[axis] : -INFINITY);
          area.high[axis] = greater(area.high[axis], image.exists ? image.center[axis] : INFINITY);
        }
      }
      if (!map.bend.is_flat()) area = map.bend.on_detector(area);
      // The image of a rectangle across the horizon has no bounds, and one beyond the horizon has no image.
      if (images == 0) area.high[1] = area.low[1];
      const int begin[2] = {first_from(area.low[0], 0), first_from(area.low[1], 1)};
      const int end[2] = {first_from(area.high[0], 0), first_from(area.high[1], 1)};
      float sums[kViewsResampledAtOnce] = {};
      for (int row = begin[1]; row < end[1]; ++row) {
        for (int column = begin[0]; column < end[0]; ++column)
          add_to(sums, weights_of(column, row).at(center_of(x, 0), center_of(span.row, 1)), column, row, span.view);
      }
      float* const pixel = row_of(output, span) + (x - output.first[0]);
      CTRECON_UNROLL
      for (int i = 0; i < kViewsResampledAtOnce; ++i) {
        if (i < views) pixel[i * output.stride[2]] = sums[i];
      }
    }
  }
};

}  // namespace ctrecon
