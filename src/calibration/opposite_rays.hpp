#pragma once

// In the source's plane, the ray at angle b and fan angle g runs along the same line as that at b + 180 - 2 g and
// -g. Near that plane they still nearly do. With the right axis, a line across a view and the line of its opposite
// rays are thus equal. Their slopes are compared, which neither a drift nor an uneven beam disturbs.

#include <Eigen/Core>

#include "calibration/sinograms.hpp"

namespace ctrecon {

/// In the scan's pixels, and in radians.
struct Axis {
  double column;
  double roll;
};

class OppositeRays {
 public:
  /// The scan is cut into this many groups, whose disagreement gives the standard errors.
  static constexpr int kGroups = 8;
  static constexpr int kLines = 12;
  using Sums = Eigen::Array<double, kLines, kGroups>;

  /// Sums of squares of the slopes' differences, and of the slopes.
  struct Comparison {
    Sums difference = Sums::Zero();
    Sums detail = Sums::Zero();
  };

  /// It starts from about `anchors` of the views. Its lines spread over at most `height` rows. The first three
  /// arguments must outlive it.
  OppositeRays(const Sinograms& sinograms, const CircularOrbit& orbit, const ChosenViews& views, Index anchors,
               bool reversed, double height = HUGE_VAL);

  const Sinograms& sinograms() const { return sinograms_; }
  /// How far the outermost line lies from the center row, in columns.
  double lever() const { return heights_.abs().maxCoeff(); }
  /// The samples to either side of the axis that every line has.
  Index overlap(const Axis& axis) const;
  Comparison compare(const Axis& axis, Index overlap) const;

 private:
  /// The opposite ray lies `part` of the way from one view to the next. `view` is -1 if it was not measured.
  struct Opposite {
    int view;
    int next;
    float part;
  };
  struct Anchor {
    Index view;
    /// Samples lie at whole steps plus this. It varies, or interpolation would smooth the noise more for some axes.
    double phase;
    /// Likewise, in columns, for the heights of its lines.
    double lift;
    std::vector<Opposite> opposites;  ///< from -reach_ steps on
  };

  Opposite opposite_at(double angle) const;

  const Sinograms& sinograms_;
  const CircularOrbit& orbit_;
  const ChosenViews& views_;
  Index reach_;
  /// Of the lines above the center row, in columns.
  Eigen::Array<double, kLines, 1> heights_;
  std::vector<Anchor> anchors_;
};

}  // namespace ctrecon
