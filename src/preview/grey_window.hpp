#pragma once

#include <algorithm>
#include <cmath>
#include <vector>

#include "preview/canvas.hpp"

namespace ctrecon {

/// The range of values that a picture shows, from `low` as black to `high` as white.
struct GreyWindow {
  /// Spans the 0.5th to the 99.5th percentile of `values`, ignoring the exact zeros of masked voxels and values
  /// that are not finite. The window always includes 0, so that air is dark and the noise of a uniform material is
  /// not stretched to full contrast.
  explicit GreyWindow(std::vector<float> values) {
    std::erase_if(values, [](float value) { return !std::isnormal(value); });
    if (values.empty()) return;
    const auto value_at_rank = [&](Index rank) -> double {
      std::nth_element(values.begin(), values.begin() + rank, values.end());
      return values[rank];
    };
    const Index outliers = std::ssize(values) / 200;
    low = std::min(value_at_rank(outliers), 0.0);
    high = std::max(value_at_rank(std::ssize(values) - 1 - outliers), 0.0);
  }

  Canvas::Grey grey(double value) const {
    const double level = (value - low) / (high - low);
    return static_cast<Canvas::Grey>(level > 0 ? std::lround(255 * std::min(level, 1.0)) : 0);
  }

  double low = 0;
  double high = 1;
};

}  // namespace ctrecon
