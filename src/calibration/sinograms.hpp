#pragma once

#include <Eigen/Core>
#include <vector>

#include "corrections/reduction.hpp"
#include "geometry/coverage.hpp"
#include "geometry/shifts.hpp"

namespace ctrecon {

/// The views that have opposite rays, thinned to a few hundred and sorted by angle.
struct ChosenViews {
  explicit ChosenViews(const CircularOrbit& orbit);

  std::vector<Index> indices;
  /// The angles are in radians, and rise from 0.
  std::vector<double> angles;
  /// The angle between two neighbouring chosen views, in radians, away from any gap in the scan.
  double step = 0;
  /// The angle that the views span, in radians. It includes one step of the scan.
  double arc = 0;
  /// True if opposite rays lie up to one step beyond the ends of the scan, as in a parallel beam over exactly 180
  /// degrees.
  bool extrapolates = false;
  bool is_full_circle = false;
};

/// A band of rows about the center row in the chosen views, binned and smoothed. The detector's stripes are
/// removed, because each stripe is its own mirror image and could be taken for the axis. Each view is then moved
/// back by its shift, so that all views have the axis in the same place.
class Sinograms {
 public:
  /// A wider detector is binned to this many samples or fewer.
  static constexpr Index kMostColumns = 1024;

  /// `copy` holds the values of the reduction, for a scan with so many columns.
  Sinograms(const Reduction& reduction, Index columns, std::vector<float> copy, const Shifts& shifts);

  /// Returns the views and rows to read, which must span enough height to show a roll. Away from the source's
  /// plane, opposite rays pass through different matter. That error averages out over a full circle but not over a
  /// short scan, so a short scan gets a lower band.
  static Reduction reduction_of(const CircularOrbit& orbit, const ChosenViews& views);

  /// Returns a copy with half as many columns.
  Sinograms coarser() const;
  /// Subtracts the mean over the views, which leaves what changes from view to view, or adds it back.
  void set_mean_aside(bool aside);

  Index columns() const { return columns_; }
  /// Returns the width of one sample, in the scan's pixels.
  double column_scale() const { return column_scale_; }
  /// Returns the scan's rows that the band covers.
  Range rows() const { return band_; }

  /// Converts a column and a row of the scan to a position among the samples.
  Eigen::Vector2d position_of(double column, double row) const {
    return {(column + 0.5) / column_scale_ - 0.5,
            (row - static_cast<double>(band_.begin) + 0.5) / row_scale_ - 0.5};
  }

  /// Positions among the samples, each in a view of its own.
  struct Points {
    explicit Points(Index count) : view(count), x(count), y(count) {}

    Eigen::ArrayXi view;
    Eigen::ArrayXf x;
    Eigen::ArrayXf y;
  };

  /// Interpolates bilinearly at the points, each moved by `offset`. Beyond the band's borders it returns the
  /// nearest value.
  Eigen::ArrayXf at(const Points& points, const Eigen::Vector2f& offset) const;

 private:
  Sinograms() = default;

  std::vector<float> mean_view() const;
  void undo_shift(Index view, const Shift& shift);

  Range band_;
  Index rows_ = 0;
  Index columns_ = 0;
  double row_scale_ = 1;
  double column_scale_ = 1;
  std::vector<float> values_;  ///< [view, row, column]
  /// The mean that has been subtracted from each view. It is empty if the views are whole.
  std::vector<float> mean_aside_;
};

}  // namespace ctrecon
