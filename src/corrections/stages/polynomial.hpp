#pragma once

#include <memory>
#include <vector>

#include "corrections/stages/row_span.hpp"

namespace ctrecon {

class Stage;

/// Returns the stage that corrects beam hardening. It turns each line integral p into c1 p + c2 p^2 + ...
std::shared_ptr<const Stage> polynomial_stage(const std::vector<double>& coefficients);

/// Evaluates the polynomial by Horner's rule, with one coefficient at a time for the whole span.
struct ApplyPolynomial {
  Block<const float> input;
  Block<float> output;
  Block<const float> coefficients;

  CTRECON_HOST_DEVICE void operator()(const RowSpan& span) const {
    const float* __restrict__ const values = row_of(input, span);
    float* __restrict__ const sums = row_of(output, span);
    const int last = coefficients.size[0] - 1;
    for (int power = last; power >= 0; --power) {
      const float coefficient = coefficients.values[power];
      for (int x = span.begin; x < span.end; ++x)
        sums[x] = ((power < last ? sums[x] : 0) + coefficient) * values[x];
    }
  }
};

}  // namespace ctrecon
