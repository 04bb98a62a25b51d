#pragma once

#include <memory>

#include "corrections/repair.hpp"
#include "corrections/stages/row_span.hpp"

namespace ctrecon {

class Stage;

/// The filter's kernel is cut off at this many times its decay length.
inline constexpr double kPaganinReach = 8;

/// Returns the stage of Paganin's phase retrieval (2002). It divides the transmission's spectrum by
/// 1 + (2 pi L f)^2, where L^2 = lambda D (delta / beta) / (4 pi). The arguments give the decay length L in columns
/// and in rows. Edge pixels repeat beyond the detector.
std::shared_ptr<const Stage> paganin_stage(double length_in_columns, double length_in_rows, Index rows);

/// Computes the absorbed fraction 1 - exp(-p). The filter acts on that, because a float32 transmission near 1 would
/// round away the faint shadow of a sample that is scanned for its phase.
struct TakeAbsorbedFraction {
  Block<const float> input;
  Block<float> output;

  CTRECON_HOST_DEVICE void operator()(const RowSpan& span) const {
    const float* const values = row_of(input, span);
    float* __restrict__ const absorbed = row_of(output, span);
    for (int x = span.begin; x < span.end; ++x) {
      const float p = values[x];
      const float series = p * (1 - p * (1.0F / 2 - p * (1.0F / 6 - p * (1.0F / 24 - p * (1.0F / 120)))));
      absorbed[x] = fabsf(p) < 0.1F ? series : 1 - exponential(-p);
    }
  }
};

/// Turns an absorbed fraction back into a line integral.
struct UndoAbsorbedFraction {
  Block<const float> input;
  Block<float> output;

  CTRECON_HOST_DEVICE void operator()(const RowSpan& span) const {
    const float* const absorbed = row_of(input, span);
    float* __restrict__ const values = row_of(output, span);
    for (int x = span.begin; x < span.end; ++x) {
      const float transmission = greater(1 - absorbed[x], kLeastTransmission);
      // The second term restores what rounding the transmission has lost.
      const float lost = absorbed[x] < 0.5F ? absorbed[x] - (1 - transmission) : 0;
      values[x] = lost / transmission - logarithm(transmission);
    }
  }
};

}  // namespace ctrecon
