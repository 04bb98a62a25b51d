#pragma once

#include <vector>

#include "base/box.hpp"
#include "corrections/repair.hpp"

namespace ctrecon {

/// Turns samples into line integrals, with a dark and a gain for each pixel if the scan has flats or darks.
struct Normalization {
  SampleScale scale{};
  /// The images are both empty, or both [row, column]. A gain of 0 marks a dead pixel.
  std::vector<float> dark_image{};
  std::vector<float> gain_image{};

  /// Pairs the samples of some whole rows of one view with the normalization of those rows.
  template <class Sample>
  SampleBand<Sample> band(const Sample* samples, Range rows, Index columns) const {
    const auto of = [&](const std::vector<float>& image) {
      return image.empty() ? nullptr : image.data() + rows.begin * columns;
    };
    return {samples,       static_cast<int>(rows.size()), static_cast<int>(columns), scale, of(dark_image),
            of(gain_image)};
  }
};

}  // namespace ctrecon
