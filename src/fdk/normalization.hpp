#pragma once

#include <vector>

namespace ctrecon {

/// Turns samples into line integrals: -log((sample - dark) * gain), or the sample itself without `take_log`.
struct Normalization {
  bool take_log = false;
  /// For every pixel, unless there are images.
  float dark = 0;
  float gain = 1;
  /// Both empty, or both [row, column]. A gain of 0 marks a dead pixel, whose line integral is 0.
  std::vector<float> dark_image{};
  std::vector<float> gain_image{};
};

}  // namespace ctrecon
