#include <Eigen/Dense>

#include "base/units.hpp"
#include "calibration/opposite_rays.hpp"
#include "ctrecon/calibration.hpp"
#include "ctrecon/errors.hpp"
#include "io/prepared_scan.hpp"

namespace ctrecon {
namespace {

using Eigen::Matrix2d;
using Eigen::Vector2d;
using Lines = Eigen::Array<double, OppositeRays::kLines, 1>;

constexpr Index kLeastOverlap = 3;
constexpr Index kSearchColumns = 256;
constexpr Index kSearchAnchors = 32;
constexpr Index kFitAnchors = 120;

double mismatch_of(const OppositeRays::Comparison& comparison) {
  return comparison.detail.sum() > 0 ? comparison.difference.sum() / comparison.detail.sum() : 1;
}

struct Fit {
  Axis axis;
  double mismatch = 1;
  /// Of the column and the roll.
  Vector2d errors = Vector2d::Constant(HUGE_VAL);
};

/// Tries every half sample. A narrow overlap can agree by chance, so a wide one counts for more.
Fit search(const OppositeRays& rays, double roll, const ProgressCallback& may_go_on) {
  const Sinograms& sinograms = rays.sinograms();
  Fit best{{(static_cast<double>(sinograms.columns()) * sinograms.column_scale() - 1) / 2, roll}};
  double best_score = 0;
  for (Index half = 0; half < 2 * sinograms.columns(); ++half) {
    if (may_go_on && !may_go_on(0)) throw Cancelled("the calibration was stopped");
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

/// Lines that hold only noise count for nothing, and the others by how well they agree. So those near the source's
/// plane decide where the cone makes the rest disagree.
Lines weights_of(const OppositeRays::Comparison& comparison) {
  const Lines difference = comparison.difference.rowwise().sum();
  const Lines detail = comparison.detail.rowwise().sum();
  const Lines weights = (1 - difference / detail).max(1e-3) / (difference + 1e-3 * detail.mean());
  return (detail > 0).select(weights, 0);
}

/// The standard errors of a fit, from how the columns of `slopes`, each a part of the data, pull it apart.
Vector2d scatter_of(const Matrix2d& curvature, const Eigen::Matrix2Xd& slopes) {
  const auto parts = static_cast<double>(slopes.cols());
  const Eigen::Matrix2Xd pulls = curvature.inverse() * (slopes.colwise() - slopes.rowwise().mean());
  // Each pair of rays is in two parts, which doubles the variance.
  return std::sqrt(2 * parts / (parts - 1)) * pulls.rowwise().norm();
}

/// Newton's method on the weighted differences, with derivatives from a stencil.
Fit refine(const OppositeRays& rays, Fit fit, bool fits_roll) {
  using Sums = OppositeRays::Sums;
  const double column_step = rays.sinograms().column_scale() / 3;
  for (int round = 0; round < 12; ++round) {
    const Index overlap = rays.overlap(fit.axis);
    if (overlap < 2) break;
    // Either step moves some samples by a third of their spacing.
    const Vector2d steps(column_step,
                         column_step / std::max(rays.lever(), static_cast<double>(overlap) * column_step));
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
    const bool in_a_bowl = curvature(0, 0) > 0 && curvature.determinant() > 0;
    Vector2d move = -(in_a_bowl ? Vector2d(curvature.inverse() * slope) : Vector2d(2 * slope.normalized()));
    move /= std::max(move.cwiseAbs().maxCoeff() / 3, 1.0);
    fit.axis = {fit.axis.column + move.x() * steps.x(), fit.axis.roll + move.y() * steps.y()};
    fit.errors = Vector2d::Constant(HUGE_VAL);
    if (!in_a_bowl) continue;
    fit.errors = scatter_of(curvature, by_group).cwiseMax(scatter_of(curvature, by_line)).cwiseProduct(steps);
    if (move.norm() < 0.1) break;
  }
  return fit;
}

Confidence confidence_of(const Calibration& found, double bin) {
  if (!(found.center_column_error < bin) || found.mismatch > 0.75) return Confidence::low;
  return found.center_column_error < bin / 4 && found.mismatch < 0.6 ? Confidence::high : Confidence::medium;
}

}  // namespace

Calibration calibrate(const Scan& scan, const CalibrationOptions& options) {
  const ScanContents& contents = ScanContents::of(scan);
  const CircularOrbit& orbit = contents.orbit_to_calibrate();
  if (orbit.columns < 16)
    throw InputError("calibration needs a detector of 16 columns or more, after --crop and --bin");
  const ChosenViews views(orbit);
  const PreparedScan prepared(scan, PreparedScan::For::solver,
                              {options.on_notice, options.on_progress, Sinograms::band_of(orbit, views)});
  std::vector<Sinograms> levels{{prepared.corrected(), orbit, views, options.on_progress}};
  while (levels.back().columns() > kSearchColumns) levels.push_back(levels.back().coarser());

  const double given_roll = radians(orbit.roll);
  bool fits_roll = !options.keep_roll && levels.front().rows().size() >= 12;
  const auto refined = [&](const Sinograms& level, bool reversed, const Fit& start, double height = HUGE_VAL) {
    // A narrow overlap is quick to compare, and needs all the views that it can get.
    const double overlap = std::min(start.axis.column, static_cast<double>(orbit.columns) - start.axis.column);
    const double anchors = kFitAnchors * static_cast<double>(orbit.columns) / 2 / std::max(overlap, 1.0);
    return refine({level, orbit, views, static_cast<Index>(anchors), reversed, height}, start, fits_roll);
  };
  const auto coarse_fit = [&](bool reversed) {
    const Fit found =
        search({levels.back(), orbit, views, kSearchAnchors, reversed}, given_roll, options.on_progress);
    return refined(levels.back(), reversed, found);
  };
  Fit fit = coarse_fit(false);
  bool reversed = false;
  if (orbit.beam == Beam::cone) {
    const Fit other = coarse_fit(true);
    reversed = other.mismatch < 0.85 * fit.mismatch - 0.002;
    if (reversed) fit = other;
  }
  // Noise dominates the finer levels, so the mismatch says most at the coarsest.
  const double mismatch = fit.mismatch;
  const Sinograms* best_level = &levels.back();
  for (auto level = levels.rbegin() + 1; level != levels.rend(); ++level) {
    const Fit finer = refined(*level, reversed, fit);
    if (!(finer.errors.x() < 1.5 * fit.errors.x())) break;  // it holds more noise than detail
    fit = finer;
    best_level = &*level;
  }
  // A roll that is only noise would do more harm than the given one. Extrapolated views err all alike, which
  // their scatter does not show.
  const double least_errors = views.extrapolates ? 3 : 1.5;
  if (fits_roll && !(std::abs(fit.axis.roll - given_roll) > least_errors * fit.errors.y())) {
    fits_roll = false;
    fit.axis.roll = given_roll;
  }
  const std::optional<double> roll_error = fits_roll ? std::optional(degrees(fit.errors.y())) : std::nullopt;
  // What the cone does to the lines of a short scan grows with the square of their height, and shifts the center.
  const double height = views.go_round ? HUGE_VAL : std::max(static_cast<double>(orbit.columns) / 24, 12.0);
  fits_roll = false;
  fit = refined(*best_level, reversed, fit, height);

  const Selection& selection = contents.raw.selection;
  const auto bin = static_cast<double>(selection.framing.bin_columns);
  Calibration found{
      .center_column = selection.detector_column(fit.axis.column),
      .roll = roll_error ? degrees(fit.axis.roll) : orbit.roll,
      .center_column_error = std::min(std::hypot(fit.errors.x(), 0.01), static_cast<double>(orbit.columns)) * bin,
      .roll_error = roll_error,
      .mismatch = mismatch,
      .reversed_fits_better = reversed};
  found.confidence = confidence_of(found, bin);
  return found;
}

}  // namespace ctrecon
