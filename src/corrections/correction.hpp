#pragma once

#include <optional>
#include <vector>

#include "corrections/normalization.hpp"

namespace ctrecon {

/// All that is done to a scan's samples, as numbers, in the order of the members. They come from the whole scan, so
/// every part gets the same. An empty table does nothing. Images are [row, column].
struct Correction {
  Normalization normalization{};
  /// The flat's signal in a view is the mean one times 1 + times[view] * flat_change[pixel].
  std::vector<float> flat_change{};
  std::vector<float> times{};
  /// Without it, line integrals that are not finite stay so.
  bool repairs = true;
  /// Taken from the line integrals of each view.
  std::vector<float> offsets{};
  std::optional<float> outliers{};
  Index bin_columns = 1;
  Index bin_rows = 1;
  /// A binned image, taken from every view.
  std::vector<float> rings{};
  std::vector<float> polynomial{};
};

}  // namespace ctrecon
