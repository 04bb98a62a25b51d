#pragma once

#include <optional>
#include <vector>

#include "corrections/normalization.hpp"

namespace ctrecon {

/// Everything that is done to a scan's samples, as plain numbers. The steps apply in the order of the members, and
/// an empty member does nothing. The numbers are derived from the whole scan, so every part of a job gets the same.
/// Images are [row, column].
struct Correction {
  Normalization normalization{};
  /// In each view, the flat's signal is its mean times 1 + times[view] * flat_change[pixel].
  std::vector<float> flat_change{};
  std::vector<float> times{};
  /// If this is false, line integrals that are NaN or infinite are left as they are.
  bool repairs = true;
  /// One value for each view, which is subtracted from all its line integrals to follow the open beam.
  std::vector<float> offsets{};
  std::optional<float> outliers{};
  Index bin_columns = 1;
  Index bin_rows = 1;
  /// An image of the binned detector, which is subtracted from every view to remove rings.
  std::vector<float> rings{};
  std::vector<float> polynomial{};
};

}  // namespace ctrecon
