#include <Eigen/Dense>

#include "base/units.hpp"
#include "calibration/opposite_rays.hpp"
#include "calibration/remarks.hpp"
#include "ctrecon/calibration.hpp"
#include "ctrecon/errors.hpp"
#include "geometry/beam.hpp"
#include "options/messages.hpp"
#include "scan/prepared_scan.hpp"
#include "scan/scan_contents.hpp"

namespace ctrecon {
namespace {

using Eigen::Matrix2d;
using Eigen::Vector2d;
using Lines = Eigen::Array<double, OppositeRays::kLines, 1>;

constexpr Index kLeastOverlap = 3;
constexpr Index kSearchColumns = 256;
constexpr Index kSearchAnchors = 32;
constexpr Index kFitAnchors = 120;
/// Unrelated rays can reach a mismatch as low as this by chance.
constexpr double kUnrelated = 0.75;

double mismatch_of(const OppositeRays::Comparison& comparison) {
  return comparison.detail.sum() > 0 ? comparison.difference.sum() / comparison.detail.sum() : 1;
}

struct Fit {
  Axis axis;
  double mismatch = 1;
  /// The standard errors of the center column, in pixels, and of the roll, in radians.
  Vector2d errors = Vector2d::Constant(HUGE_VAL);
};

/// Tries the axis at every half sample across the detector. A narrow overlap of opposite rays can agree by chance,
/// so a wide overlap scores higher.
Fit search(const OppositeRays& rays, double roll, const StopToken& stop) {
  const Sinograms& sinograms = rays.sinograms();
  Fit best{{(static_cast<double>(sinograms.columns()) * sinograms.column_scale() - 1) / 2, roll}};
  double best_score = 0;
  for (Index half = 0; half < 2 * sinograms.columns(); ++half) {
    stop.throw_if_requested("the calibration was stopped");
    const Axis axis{static_cast<double>(half) / 2 * sinograms.column_scale(), roll};
    const Index overlap = rays.overlap(axis);
    if (overlap < kLeastOverlap) continue;
    const double mismatch = mismatch_of(rays.compare(axis, overlap));
    const double score = -std::log(mismatch + 0.02) * std::sqrt(static_cast<double>(overlap));
    if (score > best_score) {
      best_score = score;
      best = {axis, mismatch};
    }
  }
  return best;
}

/// Returns a weight for each line. A line that holds only noise gets almost none, and the others get more the
/// better they agree. Where the cone makes the outer lines disagree, the lines near the source's plane therefore
/// decide.
Lines weights_of(const OppositeRays::Comparison& comparison) {
  const Lines difference = comparison.difference.rowwise().sum();
  const Lines detail = comparison.detail.rowwise().sum();
  const Lines weights = (1 - difference / detail).max(1e-3) / (difference + 1e-3 * detail.mean());
  return (detail > 0).select(weights, 0);
}

/// Estimates the standard errors of a fit from how far the parts of the data would each move it. Each column of
/// `slopes` is the gradient of the mismatch in one part.
Vector2d standard_errors(const Matrix2d& curvature, const Eigen::Matrix2Xd& slopes) {
  const auto parts = static_cast<double>(slopes.cols());
  const Eigen::Matrix2Xd pulls = curvature.inverse() * (slopes.colwise() - slopes.rowwise().mean());
  // Each pair of rays is in two parts, which doubles the variance.
  return std::sqrt(2 * parts / (parts - 1)) * pulls.rowwise().norm();
}

/// Refines a fit by Newton's method on the weighted squared differences, with derivatives from finite differences.
Fit refine(const OppositeRays& rays, Fit fit, bool fits_roll) {
  using Sums = OppositeRays::Sums;
  const double column_step = rays.sinograms().column_scale() / 3;
  for (int round = 0; round < 12; ++round) {
    const Index overlap = rays.overlap(fit.axis);
    if (overlap < 2) break;
    // Each of the two steps moves the farthest samples by a third of their spacing.
    const Vector2d steps(
        column_step, column_step / std::max(rays.outermost_height(), static_cast<double>(overlap) * column_step));
    const OppositeRays::Comparison here = rays.compare(fit.axis, overlap);
    const Lines weights = weights_of(here);
    const auto at = [&](int i, int j) -> Sums {
      return rays.compare({fit.axis.column + i * steps.x(), fit.axis.roll + j * steps.y()}, overlap)
                 .difference.colwise() *
             weights;
    };
    const Sums middle = here.difference.colwise() * weights;
    const double detail = (here.detail.colwise() * weights).sum();
    if (!(detail > 0)) break;
    fit.mismatch = middle.sum() / detail;

    Eigen::Matrix2Xd by_group = Eigen::Matrix2Xd::Zero(2, OppositeRays::kGroups);
    Eigen::Matrix2Xd by_line = Eigen::Matrix2Xd::Zero(2, OppositeRays::kLines);
    Matrix2d curvature = Matrix2d::Identity();
    for (int i = 0; i < (fits_roll ? 2 : 1); ++i) {
      const Sums ahead = at(1 - i, i);
      const Sums behind = at(i - 1, -i);
      by_group.row(i) = (ahead - behind).colwise().sum() / 2;
      by_line.row(i) = (ahead - behind).rowwise().sum().transpose() / 2;
      curvature(i, i) = (ahead + behind - 2 * middle).sum();
    }
    if (fits_roll)
      curvature(0, 1) = curvature(1, 0) = ((at(1, 1) + at(-1, -1) - 2 * middle).sum() - curvature.trace()) / 2;

    const Vector2d slope = by_group.rowwise().sum();
    const bool is_convex = curvature(0, 0) > 0 && curvature.determinant() > 0;
    Vector2d move = -(is_convex ? Vector2d(curvature.inverse() * slope) : Vector2d(2 * slope.normalized()));
    move /= std::max(move.cwiseAbs().maxCoeff() / 3, 1.0);
    fit.axis = {fit.axis.column + move.x() * steps.x(), fit.axis.roll + move.y() * steps.y()};
    fit.errors = Vector2d::Constant(HUGE_VAL);
    if (!is_convex) continue;
    fit.errors =
        standard_errors(curvature, by_group).cwiseMax(standard_errors(curvature, by_line)).cwiseProduct(steps);
    if (move.norm() < 0.1) break;
  }
  return fit;
}

/// Builds a pyramid of one scan's sinograms, and fits the axis on it from coarse to fine.
class Calibrator {
 public:
  Calibrator(const Scan& scan, const CircularOrbit& orbit, const CalibrationOptions& options)
      : orbit_(orbit), options_(options), views_(orbit) {
    const PreparedScan prepared(
        scan, PreparedScan::For::solver,
        {options.on_notice, StopToken::at_start(options.on_progress), Sinograms::band_of(orbit, views_)});
    levels_.emplace_back(prepared.corrected(), orbit, views_, StopToken::at_start(options.on_progress));
    while (levels_.back().columns() > kSearchColumns) levels_.push_back(levels_.back().coarser());
    fits_roll_ = !options.keep_roll && levels_.front().rows().size() >= 12;

    // A pattern that is the same in all views may belong to the detector and not to the object. A full circle is
    // therefore judged by what changes from view to view, unless the object looks the same from all sides.
    const bool by_changes = views_.is_full_circle && fit_coarsely(levels_.back().changes()) < kUnrelated;
    if (by_changes) {
      for (Sinograms& level : levels_) level = level.changes();
    } else {
      fit_coarsely(levels_.back());
    }
    rests_on_symmetry = views_.is_full_circle && !by_changes;
    mismatch = fit.mismatch;  // On the finer levels, noise would dominate the mismatch.
    fit_finely();
  }

  Fit fit;
  std::optional<double> roll_error;  ///< It is in radians.
  double mismatch = 1;
  bool reversed = false;
  bool rests_on_symmetry = false;

 private:
  Fit refined(const Sinograms& level, bool backward, const Fit& start, double height = HUGE_VAL) const {
    // A narrow overlap is quick to compare, and needs all the views that it can get.
    const double overlap = std::min(start.axis.column, static_cast<double>(orbit_.columns) - start.axis.column);
    const double anchors = kFitAnchors * static_cast<double>(orbit_.columns) / 2 / std::max(overlap, 1.0);
    return refine({level, orbit_, views_, static_cast<Index>(anchors), backward, height}, start, fits_roll_);
  }

  /// Tries both directions of rotation, and returns the mismatch.
  double fit_coarsely(const Sinograms& level) {
    const auto found = [&](bool backward) {
      return refined(level, backward,
                     search({level, orbit_, views_, kSearchAnchors, backward}, radians(orbit_.roll),
                            StopToken::at_start(options_.on_progress)));
    };
    fit = found(false);
    const Fit other = is_parallel(orbit_.beam) ? fit : found(true);
    reversed = other.mismatch < 0.85 * fit.mismatch - 0.002;
    if (reversed) fit = other;
    return fit.mismatch;
  }

  void fit_finely() {
    auto best = levels_.rbegin();
    for (; best + 1 != levels_.rend(); ++best) {
      const Fit finer = refined(best[1], reversed, fit);
      if (!(finer.errors.x() < 1.5 * fit.errors.x())) break;  // That level adds more noise than detail.
      fit = finer;
    }
    // The given roll is kept unless the estimate differs from it by more than 1.5 standard errors, because a roll
    // that is only noise does harm. Extrapolated views all err in the same way, which their scatter does not show,
    // so they need 3 standard errors.
    const double least_errors = views_.extrapolates ? 3 : 1.5;
    if (fits_roll_ && std::abs(fit.axis.roll - radians(orbit_.roll)) > least_errors * fit.errors.y()) {
      roll_error = fit.errors.y();
    } else {
      fit.axis.roll = radians(orbit_.roll);
    }
    // In a short scan, the cone's error grows with the square of a line's height and shifts the center. The last
    // fit of such a scan therefore uses only lines near the center row.
    fits_roll_ = false;
    fit = refined(*best, reversed, fit,
                  views_.is_full_circle ? HUGE_VAL : std::max(static_cast<double>(orbit_.columns) / 24, 12.0));
  }

  const CircularOrbit& orbit_;
  const CalibrationOptions& options_;
  const ChosenViews views_;
  std::vector<Sinograms> levels_;  ///< Each level is coarser than the one before.
  bool fits_roll_ = false;
};

Confidence confidence_of(const Calibrator& found) {
  const double error = found.fit.errors.x();
  if (!(error < 1) || found.mismatch > kUnrelated) return Confidence::low;
  const bool sharp = error < 0.25 && found.roll_error.value_or(0) < radians(0.5);
  return sharp && found.mismatch < 0.35 && !found.rests_on_symmetry ? Confidence::high : Confidence::medium;
}

}  // namespace

Calibration calibrate(const Scan& scan, const CalibrationOptions& options) {
  const ScanContents& contents = ScanContents::of(scan);
  const CircularOrbit& orbit = contents.orbit_to_calibrate();
  if (orbit.columns < 16)
    throw InputError(
        with_option_names("calibration needs a detector of 16 columns or more, after `crop` and `bin_columns`"));
  const Calibrator found(scan, orbit, options);
  const Selection& selection = contents.selection;
  const double error = std::min(std::hypot(found.fit.errors.x(), 0.01), static_cast<double>(orbit.columns));
  Calibration result{.center_column = selection.detector_column(found.fit.axis.column),
                     .roll = found.roll_error ? degrees(found.fit.axis.roll) : orbit.roll,
                     .center_column_error = error * static_cast<double>(selection.framing.bin_columns),
                     .roll_error = found.roll_error ? std::optional(degrees(*found.roll_error)) : std::nullopt,
                     .mismatch = found.mismatch,
                     .confidence = confidence_of(found),
                     .reversed_fits_better = found.reversed,
                     .reverses_angles = found.reversed && contents.direction_is_unconfirmed};
  result.remarks = remarks_on(result, contents);
  return result;
}

}  // namespace ctrecon
