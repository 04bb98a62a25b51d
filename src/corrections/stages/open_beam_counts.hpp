#pragma once

#include "corrections/stages/line_integrals.hpp"

namespace ctrecon {

/// Returns a stage that takes the place of the line integrals. It gives each sample the signal that its pixel has
/// in the open beam, or 0 if the sample had to be repaired. Times the transmission, that is the sample's
/// statistical weight.
std::shared_ptr<const Stage> open_beam_stage(const Illumination& illumination);

struct TakeOpenBeamCounts {
  Block<const float> input;
  Block<float> output;
  SampleScale scale;
  /// The images start at the input's first row, or are null.
  const float* darks;
  const float* gains;

  CTRECON_HOST_DEVICE void operator()(const RowSpan& span) const {
    const SampleBand<float> band{
        row_of(input, input.first[1], span.view), input.size[1], input.size[0], scale, darks, gains};
    const int row = span.row - input.first[1];
    float* const counts = row_of(output, span);
    for (int x = span.begin; x < span.end; ++x)
      counts[x] = std::isnan(band.measured(row, x)) ? 0 : (scale.take_log ? 1 / band.gain(row, x) : 1);
  }
};

}  // namespace ctrecon
