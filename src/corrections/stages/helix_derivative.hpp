#pragma once

// Prepares the views of a helix for the ramp filter.
//
// A helix weights each ray by the voxel that it passes, so the weights must be applied after the filter. In a fan
// beam that is right only for the formula of Noo, Defrise, Clackdoyle and Kudo (2002): differentiate the line
// integrals g along the source's path at a fixed ray direction, take the Hilbert transform along the row, and
// backproject with the inverse of the depth. With U and V the tangents of a ray across and along the axis, b the
// view's angle, s the slope of the rows and c = 1 / sqrt(1 + U^2 + V^2), that derivative is
//
//     c g' = d(a g)/dU + r,   a = c (1 + U^2),   r = c (dg/db + (U V - s (1 + U^2)) dg/dV) - g da/dU,
//
// where d/dU follows the row. The ramp filter is the Hilbert transform of d/dU, so the stage returns
// (a g + the integral of r along the row) / c. FDK's own extension, cosine weight and filter then finish the work.

#include <memory>
#include <vector>

#include "corrections/stages/row_span.hpp"

namespace ctrecon {

class Stage;

/// The rays of a virtual detector, which are the same in every view.
struct SlopedRays {
  struct Ray {
    float across;  ///< U
    float along;   ///< V
    float cosine;  ///< c
  };

  CTRECON_HOST_DEVICE Ray at(int column, int row) const {
    const float across = first_across + static_cast<float>(column) * per_column;
    const float along = first_along + static_cast<float>(row) * per_row + slope * across;
    return {across, along, 1 / sqrtf(1 + across * across + along * along)};
  }

  /// The U of column 0, and the V at which row 0 crosses the axis.
  float first_across;
  float first_along;
  /// The changes of U from column to column, of V from row to row, and of V with U along a row.
  float per_column;
  float per_row;
  float slope;
};

/// `angles` holds each view's angle in radians. They must rise or fall throughout.
std::shared_ptr<const Stage> helix_derivative_stage(const SlopedRays& rays, const std::vector<double>& angles,
                                                    const Shape& frames);

/// The integral along a row is kept at the start of each group of this many columns.
inline constexpr int kColumnsPerSum = 8;

/// Computes r dU for each pixel, from central differences between the neighbouring views and rows.
struct TakeHelixTerms {
  CTRECON_HOST_DEVICE void operator()(const RowSpan& span) const {
    const int below = clamped(span.row - 1, rows);
    const int above = clamped(span.row + 1, rows);
    const float* __restrict__ const own = row_of(input, span);
    const float* __restrict__ const lower = row_of(input, below, span.view);
    const float* __restrict__ const upper = row_of(input, above, span.view);
    const float* __restrict__ const earlier = row_of(input, span.row, clamped(span.view - 1, views));
    const float* __restrict__ const later = row_of(input, span.row, clamped(span.view + 1, views));
    float* __restrict__ const terms = row_of(output, span);
    const float per_angle = inverse_arcs[span.view];
    const float per_along = 1 / (rays.per_row * static_cast<float>(above - below));
    for (int x = span.begin; x < span.end; ++x) {
      const auto [u, v, c] = rays.at(x, span.row);
      const float widening = 1 + u * u;
      const float change =
          (later[x] - earlier[x]) * per_angle + (u * v - rays.slope * widening) * (upper[x] - lower[x]) * per_along;
      terms[x] = rays.per_column * c * (change - own[x] * (2 * u - widening * c * c * (u + rays.slope * v)));
    }
  }

  Block<const float> input;
  Block<float> output;
  SlopedRays rays;
  /// For each view, 1 / the angle from the view before it to the view after it.
  const float* inverse_arcs;
  int rows;
  int views;
};

/// Sums the terms of a whole row, whatever the span's columns are. The output has the sum before each group of
/// kColumnsPerSum columns, followed by the total.
struct SumHelixTerms {
  CTRECON_HOST_DEVICE void operator()(const RowSpan& span) const {
    const float* __restrict__ const own = row_of(terms, span);
    float* __restrict__ const sums = row_of(output, span);
    float sum = 0;
    for (int group = 0; group + 1 < output.size[0]; ++group) {
      sums[group] = sum;
      float in_group = 0;
      for (int x = group * kColumnsPerSum; x < (group + 1) * kColumnsPerSum; ++x)
        in_group += x < terms.size[0] ? own[x] : 0;
      sum += in_group;
    }
    sums[output.size[0] - 1] = sum;
  }

  Block<float> terms;
  Block<float> output;
};

/// Puts the row together. The filter ignores a constant, so the integral counts from half of its total. The row
/// then ends as near to 0 as it can on both sides.
struct AddHelixTerms {
  CTRECON_HOST_DEVICE void operator()(const RowSpan& span) const {
    const float* __restrict__ const own = row_of(input, span);
    const float* __restrict__ const own_terms = row_of(terms, span);
    const float* __restrict__ const own_sums = row_of(sums, span);
    float* __restrict__ const values = row_of(output, span);
    const float half_total = own_sums[sums.size[0] - 1] / 2;
    for (int x = span.begin; x < span.end; ++x) {
      float integral = own_sums[x / kColumnsPerSum] - half_total + own_terms[x] / 2;
      for (int before = x / kColumnsPerSum * kColumnsPerSum; before < x; ++before) integral += own_terms[before];
      const SlopedRays::Ray ray = rays.at(x, span.row);
      values[x] = (1 + ray.across * ray.across) * own[x] + integral / ray.cosine;
    }
  }

  Block<const float> input;
  Block<float> terms;
  Block<float> sums;
  Block<float> output;
  SlopedRays rays;
};

}  // namespace ctrecon
