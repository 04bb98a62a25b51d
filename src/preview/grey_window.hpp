#pragma once

#include <algorithm>
#include <cmath>
#include <vector>

#include "ctrecon/output.hpp"
#include "ctrecon/run.hpp"
#include "preview/canvas.hpp"

namespace ctrecon {

/// The range of values that a picture shows, from `low` as black to `high` as white.
struct GreyWindow {
  /// Spans the 0.5th to the 99.5th percentile of `values`, ignoring masked voxels, which are exactly `air`, and
  /// values that are not finite. The window always includes `air`, so that air is dark and the noise of a uniform
  /// material is not stretched to full contrast.
  ///
  /// A window in `wanted` replaces that range. Its percentiles ignore the same values. If it does not rise for
  /// these values, the user is told, and the default range stays.
  explicit GreyWindow(std::vector<float> values, float air = 0, const VoxelEncoding& wanted = {},
                      const NoticeCallback& on_notice = {});

  Canvas::Grey grey(double value) const {
    const double level = (value - low) / (high - low);
    return static_cast<Canvas::Grey>(level > 0 ? std::lround(255 * std::min(level, 1.0)) : 0);
  }

  double low;
  double high;
};

}  // namespace ctrecon
