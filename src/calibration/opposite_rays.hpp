#pragma once

// In the source's plane, the ray at view angle b and fan angle g runs along the same line as the ray at b + 180 - 2
// g degrees and fan angle -g. These are the conjugate rays of fan-beam CT, and near that plane they still nearly
// coincide. With the right axis, a line of samples across a view therefore equals the line of its opposite rays.
// This class compares the slopes of the two lines, which neither a drift nor an uneven beam disturbs.

#include <Eigen/Core>

#include "calibration/sinograms.hpp"

namespace ctrecon {

/// The column of the rotation axis is in the scan's pixels, and its roll is in radians. The drift is how far the
/// object creeps at a steady rate from the first view to the last, in pixel widths on the detector. Its x runs
/// along the detector's rows at the scan's first angle, and its z along the axis.
enum AxisParameter { kColumn, kRoll, kDriftX, kDriftY, kDriftZ, kAxisParameters };
using Axis = Eigen::Matrix<double, kAxisParameters, 1>;

class OppositeRays {
 public:
  /// The scan is cut into this many groups, whose disagreement gives the standard errors.
  static constexpr int kGroups = 8;
  static constexpr int kLines = 12;
  using Sums = Eigen::Array<double, kLines, kGroups>;
  using Groups = Eigen::Array<double, 1, kGroups>;

  /// `difference` sums the squared differences between opposite slopes, and `detail` sums the squared slopes
  /// themselves.
  struct Comparison {
    Sums difference = Sums::Zero();
    Sums detail = Sums::Zero();
    Index pairs = 0;
  };

  /// The comparison starts from about `anchors` of the views, and its lines spread over at most `height` rows. The
  /// first three arguments must outlive this object.
  OppositeRays(const Sinograms& sinograms, const CircularOrbit& orbit, const ChosenViews& views, Index anchors,
               bool reversed, double height = HUGE_VAL);

  const Sinograms& sinograms() const { return sinograms_; }
  /// Returns the distance of the outermost line from the center row, in pixel widths.
  double outermost_height() const { return heights_.abs().maxCoeff(); }
  /// Returns the number of samples that every line has on either side of the axis.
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
    /// The samples lie at whole steps plus this fraction. It differs between anchors, because interpolation would
    /// otherwise smooth the noise more for some axes than for others.
    double phase;
    /// This offset does the same for the heights of the anchor's lines. It is in pixel widths.
    double height_offset;
    std::vector<Opposite> opposites;  ///< The first entry is that of the sample at -reach_ steps.
  };

  struct AnchorRays;

  Opposite opposite_at(double angle) const;
  /// `origins` holds the position of the axis in each view, and `step` leads from one sample of a line to the next.
  AnchorRays rays_of(const Anchor& anchor, Index overlap, const std::vector<Eigen::Vector2f>& origins,
                     const Eigen::Vector2f& step) const;

  const Sinograms& sinograms_;
  const CircularOrbit& orbit_;
  const ChosenViews& views_;
  Index reach_;
  /// The heights of the lines above the center row, in pixel widths.
  Eigen::Array<double, kLines, 1> heights_;
  std::vector<Anchor> anchors_;
};

}  // namespace ctrecon
