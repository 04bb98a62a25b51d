#pragma once

#include <algorithm>
#include <cmath>
#include <vector>

#include "preview/canvas.hpp"

namespace ctrecon {

/// The range of values that a picture shows, from `low` as black to `high` as white.
struct GreyWindow {
  /// Spans the 0.5th to the 99.5th percentile of `values`, ignoring masked voxels, which are exactly `air`, and
  /// values that are not finite. The window always includes `air`, so that air is dark and the noise of a uniform
  /// material is not stretched to full contrast.
  explicit GreyWindow(std::vector<float> values, float air = 0) : low(air), high(air + 1) {
    std::erase_if(values, [air](float value) { return !std::isnormal(value - air); });
    if (values.empty()) return;
    const auto value_at_rank = [&](Index rank) -> double {
      std::nth_element(values.begin(), values.begin() + rank, values.end());
      return values[rank];
    };
    const Index outliers = std::ssize(values) / 200;
    low = std::min<double>(value_at_rank(outliers), air);
    high = std::max<double>(value_at_rank(std::ssize(values) - 1 - outliers), air);
  }

  Canvas::Grey grey(double value) const {
    const double level = (value - low) / (high - low);
    return static_cast<Canvas::Grey>(level > 0 ? std::lround(255 * std::min(level, 1.0)) : 0);
  }

  double low;
  double high;
};

}  // namespace ctrecon
