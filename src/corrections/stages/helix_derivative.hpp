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

/// The factors with which r dU takes the central differences between the neighbouring views and rows of a pixel.
struct HelixDifferences {
  /// r dU = scale * (difference of views * per_angle + shear * difference of rows * per_along - own * value)
  struct Factors {
    float scale;
    float shear;
    float own;
  };

  CTRECON_HOST_DEVICE Factors factors_at(int column, int row) const {
    const auto [u, v, c] = rays.at(column, row);
    const float widening = 1 + u * u;
    return {rays.per_column * c, u * v - rays.slope * widening, 2 * u - widening * c * c * (u + rays.slope * v)};
  }
  CTRECON_HOST_DEVICE float per_along(int row) const {
    return 1 / (rays.per_row * static_cast<float>(clamped(row + 1, rows) - clamped(row - 1, rows)));
  }

  Block<const float> input;
  Block<float> output;
  SlopedRays rays;
  /// For each view, 1 / the angle from the view before it to the view after it.
  const float* inverse_arcs;
  int rows;
  int views;
};

/// Computes r dU for each pixel.
struct TakeHelixTerms : HelixDifferences {
  CTRECON_HOST_DEVICE void operator()(const RowSpan& span) const {
    const float* __restrict__ const own = row_of(input, span);
    const float* __restrict__ const lower = row_of(input, clamped(span.row - 1, rows), span.view);
    const float* __restrict__ const upper = row_of(input, clamped(span.row + 1, rows), span.view);
    const float* __restrict__ const earlier = row_of(input, span.row, clamped(span.view - 1, views));
    const float* __restrict__ const later = row_of(input, span.row, clamped(span.view + 1, views));
    float* __restrict__ const terms = row_of(output, span);
    const float per_angle = inverse_arcs[span.view];
    const float per_rows = per_along(span.row);
    for (int x = span.begin; x < span.end; ++x) {
      const Factors factors = factors_at(x, span.row);
      const float change = (later[x] - earlier[x]) * per_angle + factors.shear * (upper[x] - lower[x]) * per_rows;
      terms[x] = factors.scale * (change - own[x] * factors.own);
    }
  }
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

/// The transpose of the integral along a row. It takes a whole row, whatever the span's columns are. The integral
/// has half of the terms before a pixel less half of those after it, so its transpose has the opposite signs.
struct SpreadHelixSums {
  CTRECON_HOST_DEVICE void operator()(const RowSpan& span) const {
    const float* __restrict__ const values = row_of(input, span);
    float* __restrict__ const terms = row_of(output, span);
    float total = 0;
    for (int x = 0; x < input.size[0]; ++x) {
      const float own = values[x] / rays.at(x, span.row).cosine;
      terms[x] = -(total + own / 2);
      total += own;
    }
    for (int x = 0; x < input.size[0]; ++x) terms[x] += total / 2;
  }

  Block<const float> input;
  Block<float> output;
  SlopedRays rays;
};

/// Adds the transpose of the whole stage to the output. `terms` is the result of SpreadHelixSums.
struct SpreadHelixTerms : HelixDifferences {
  CTRECON_HOST_DEVICE void operator()(const RowSpan& span) const {
    // Returns the sign with which the central difference at `index` takes the element `own`.
    const auto sign = [](int index, int own, int size) {
      if (index < 0 || index >= size) return 0;
      return (clamped(index + 1, size) == own ? 1 : 0) - (clamped(index - 1, size) == own ? 1 : 0);
    };
    for (int x = span.begin; x < span.end; ++x) {
      const Factors factors = factors_at(x, span.row);
      const float across = rays.at(x, span.row).across;
      float sum =
          (1 + across * across) * row_of(input, span)[x] - factors.scale * factors.own * row_of(terms, span)[x];
      for (int offset = -1; offset <= 1; ++offset) {
        if (const int view = span.view + offset, own_sign = sign(view, span.view, views); own_sign != 0)
          sum +=
              static_cast<float>(own_sign) * inverse_arcs[view] * factors.scale * row_of(terms, span.row, view)[x];
        if (const int row = span.row + offset, own_sign = sign(row, span.row, rows); own_sign != 0) {
          const Factors other = factors_at(x, row);
          sum += static_cast<float>(own_sign) * per_along(row) * other.scale * other.shear *
                 row_of(terms, row, span.view)[x];
        }
      }
      row_of(output, span)[x] += sum;
    }
  }

  Block<float> terms;
};

}  // namespace ctrecon
