#pragma once

#include <memory>

#include "corrections/stages/row_span.hpp"

namespace ctrecon {

class Stage;

/// The correction never takes the primary beam to be less than this fraction of what was measured. Noise would
/// otherwise drive it to 0 wherever a pixel reads less than its scatter.
inline constexpr float kLeastPrimaryFraction = 0.02F;

/// Returns the stage that removes scatter by kernel superposition (Sun and Star-Lack, 2010). It solves
/// T = P + amount * G * (-P ln P) for the primary transmission P. G is a Gaussian of unit sum, whose standard
/// deviation is given in columns and in rows. Nothing scatters from beyond the detector.
std::shared_ptr<const Stage> scatter_stage(double amount, double sigma_in_columns, double sigma_in_rows,
                                           const Shape& scan);

/// The scatter is smooth, so it is computed on a grid of cells. This describes that grid along one axis.
struct ScatterCells {
  int pixels;  ///< the width of one cell
  int count;

  /// The two cells between whose centers a pixel lies, and the weight of the second. Beyond the outermost centers,
  /// the weights extrapolate.
  struct Neighbours {
    int first;
    int second;
    float weight;
  };

  CTRECON_HOST_DEVICE Neighbours around(int pixel) const {
    const float position = (static_cast<float>(pixel) + 0.5F) / static_cast<float>(pixels) - 0.5F;
    const int first = clamped(static_cast<int>(position), count > 1 ? count - 1 : 1);
    return {first, count > 1 ? first + 1 : first, position - static_cast<float>(first)};
  }
};

/// Applies P <- P T / (P + S) twice for a row of cells, and sums each column's -P ln P over that row of cells.
/// More updates with the same S would overshoot. The first round only sets P and T from the line integrals.
struct RefinePrimary {
  Block<const float> line_integrals;
  Block<float> measured;
  Block<float> primary;
  /// The scatter S and the sums both have a row for each row of cells, and a column for each pixel.
  Block<float> scatter;
  Block<float> sums;
  ScatterCells cells;
  bool is_first_round;

  CTRECON_HOST_DEVICE void operator()(const RowSpan& span) const {
    float* __restrict__ const sum = row_of(sums, span);
    for (int x = span.begin; x < span.end; ++x) sum[x] = 0;
    for (int row = span.row * cells.pixels; row < (span.row + 1) * cells.pixels && row < primary.size[1]; ++row) {
      float* __restrict__ const t = row_of(measured, row, span.view);
      float* __restrict__ const p = row_of(primary, row, span.view);
      if (is_first_round) {
        const float* const values = row_of(line_integrals, row, span.view);
        CTRECON_VECTORIZE
        for (int x = span.begin; x < span.end; ++x) {
          p[x] = t[x] = exponential(-values[x]);
          sum[x] += p[x] * values[x];
        }
        continue;
      }
      const ScatterCells::Neighbours around = cells.around(row);
      const float* const below = row_of(scatter, around.first, span.view);
      const float* const above = row_of(scatter, around.second, span.view);
      CTRECON_VECTORIZE
      for (int x = span.begin; x < span.end; ++x) {
        // Air that reads brighter than its flat gives a slightly negative scatter, which must not cancel P.
        const float s = greater(below[x] + around.weight * (above[x] - below[x]), -p[x] / 2);
        const float once = t[x] * greater(p[x] / (p[x] + s), kLeastPrimaryFraction);
        p[x] = t[x] * greater(once / (once + greater(s, -once / 2)), kLeastPrimaryFraction);
        sum[x] -= p[x] * logarithm(p[x]);
      }
    }
  }
};

/// Sums the columns within each cell.
struct SumCells {
  Block<float> input;
  Block<float> output;
  int pixels;

  CTRECON_HOST_DEVICE void operator()(const RowSpan& span) const {
    const float* const values = row_of(input, span);
    for (int cell = span.begin; cell < span.end; ++cell) {
      float sum = 0;
      for (int x = cell * pixels; x < (cell + 1) * pixels && x < input.size[0]; ++x) sum += values[x];
      row_of(output, span)[cell] = sum;
    }
  }
};

/// Interpolates a row of cells at the columns of the pixels.
struct InterpolateCells {
  Block<const float> input;
  Block<float> output;
  ScatterCells cells;

  CTRECON_HOST_DEVICE void operator()(const RowSpan& span) const {
    const float* const values = row_of(input, span);
    float* __restrict__ const interpolated = row_of(output, span);
    for (int x = span.begin; x < span.end; ++x) {
      const auto [left, right, weight] = cells.around(x);
      interpolated[x] = values[left] + weight * (values[right] - values[left]);
    }
  }
};

struct TakeNegativeLogarithm {
  Block<float> input;
  Block<float> output;

  CTRECON_HOST_DEVICE void operator()(const RowSpan& span) const {
    const float* const transmission = row_of(input, span);
    float* __restrict__ const values = row_of(output, span);
    for (int x = span.begin; x < span.end; ++x) values[x] = -logarithm(transmission[x]);
  }
};

}  // namespace ctrecon
