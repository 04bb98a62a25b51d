#pragma once

#include <vector>

#include "base/stop_token.hpp"
#include "corrections/corrected_source.hpp"
#include "geometry/coverage.hpp"

namespace ctrecon {

/// The views that have opposite rays, thinned to some hundreds and in the order of their angles.
struct ChosenViews {
  explicit ChosenViews(const CircularOrbit& orbit);

  std::vector<Index> indices;
  /// Radians, rising from 0.
  std::vector<double> angles;
  /// Between two of them, where none are left out.
  double step = 0;
  /// Opposite rays lie up to a step beyond the ends, as in a parallel beam over exactly 180 degrees.
  bool extrapolates = false;
  bool go_round = false;
};

/// A band of rows about the center row in the chosen views, binned and smoothed. The detector's stripes are taken
/// out, as each is its own mirror image and would pass for the axis.
class Sinograms {
 public:
  Sinograms(const CorrectedSource& scan, const CircularOrbit& orbit, const ChosenViews& views,
            const StopToken& stop);

  /// High enough to show a roll. Off the source's plane, opposite rays meet different matter; that averages out
  /// over a circle, but not over a short scan, whose band is therefore lower.
  static Range band_of(const CircularOrbit& orbit, const ChosenViews& views);

  /// With half as many columns.
  Sinograms coarser() const;
  /// Less their mean over the views.
  Sinograms changes() const;

  Index columns() const { return columns_; }
  /// The scan's pixels in one sample.
  double column_scale() const { return column_scale_; }
  /// The scan's rows that it holds.
  Range rows() const { return band_; }

  /// Bilinear, at a position in the scan's pixels, and continued beyond its borders.
  float at(Index view, double column, double row) const {
    const double x = std::clamp((column + 0.5) / column_scale_ - 0.5, 0.0, static_cast<double>(columns_ - 1));
    const double y = std::clamp((row - static_cast<double>(band_.begin) + 0.5) / row_scale_ - 0.5, 0.0,
                                static_cast<double>(rows_ - 1));
    const auto i = static_cast<Index>(x);
    const auto j = static_cast<Index>(y);
    const float* const lower = &values_[(view * rows_ + j) * columns_ + i];
    const float* const upper = lower + (j + 1 < rows_ ? columns_ : 0);
    const Index next = i + 1 < columns_ ? 1 : 0;
    const auto mix = [](float from, float to, double part) {
      return from + (to - from) * static_cast<float>(part);
    };
    const double right = x - static_cast<double>(i);
    return mix(mix(lower[0], lower[next], right), mix(upper[0], upper[next], right), y - static_cast<double>(j));
  }

 private:
  Sinograms() = default;

  std::vector<float> mean_view() const;

  Range band_;
  Index rows_ = 0;
  Index columns_ = 0;
  double row_scale_ = 1;
  double column_scale_ = 1;
  std::vector<float> values_;  ///< [view, row, column]
};

}  // namespace ctrecon
