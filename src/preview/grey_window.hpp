#pragma once

#include <algorithm>
#include <cmath>
#include <vector>

#include "preview/canvas.hpp"

namespace ctrecon {

/// The values shown as black and as white.
struct GreyWindow {
  /// Leaves out 0.5% of the values at either end, and the exact zeros of masked voxels. It always includes 0, so
  /// that air is dark and an even material is not stretched into its noise.
  explicit GreyWindow(std::vector<float> values) {
    std::erase_if(values, [](float value) { return !std::isnormal(value); });
    if (values.empty()) return;
    const auto ranked = [&](Index rank) -> double {
      std::nth_element(values.begin(), values.begin() + rank, values.end());
      return values[rank];
    };
    const Index outliers = std::ssize(values) / 200;
    low = std::min(ranked(outliers), 0.0);
    high = std::max(ranked(std::ssize(values) - 1 - outliers), 0.0);
  }

  Canvas::Grey grey(double value) const {
    const double level = (value - low) / (high - low);
    return static_cast<Canvas::Grey>(level > 0 ? std::lround(255 * std::min(level, 1.0)) : 0);
  }

  double low = 0;
  double high = 1;
};

}  // namespace ctrecon
