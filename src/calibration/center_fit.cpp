#include "calibration/center_fit.hpp"

#include "calibration/axis_fit.hpp"
#include "calibration/paired_profiles.hpp"
#include "geometry/axis_column.hpp"
#include "geometry/orbits.hpp"

namespace ctrecon {
namespace {

constexpr Index kColumnsToSearch = 160;

/// Lengths are in the scan's pixels.
struct CenterFit {
  /// What must be added to the scan's center column.
  double offset = 0;
  double error = HUGE_VAL;
  double mismatch = 1;
  bool is_ambiguous = false;

  bool is_sound() const { return !is_ambiguous && mismatch < kUnrelated && error < 1; }
};

double mismatch_at(const ProfileSums& sums, Index offset) {
  const double detail = sums.detail.row(offset).sum();
  return detail > 0 ? sums.difference.row(offset).sum() / detail : 1;
}

/// Returns true if the columns some samples to either side of the best one fit hardly worse, as they do if the
/// object has no detail. `scale` is the width of a sample in pixels.
bool is_flat_about(const std::vector<ColumnCandidate>& candidates, double best, double scale) {
  double least = HUGE_VAL;
  double greatest = 0;
  for (const ColumnCandidate& candidate : candidates) {
    if (std::abs(candidate.column - best) > 3.1 * scale) continue;
    least = std::min(least, candidate.mismatch);
    greatest = std::max(greatest, candidate.mismatch);
  }
  return greatest < 1.2 * least + 0.002;
}

class CenterFinder {
 public:
  CenterFinder(const ScanContents& scan, const PairedViews& paired, std::vector<float> copy, const StopToken& stop)
      : scan_(scan),
        geometry_(scan.geometry.value()),
        paired_(paired),
        stop_(stop),
        given_(scan.orbit ? scan.orbit->center_column.value() : axis_column(geometry_)) {
    levels_.emplace_back(paired.reduction, geometry_.columns(), std::move(copy), Shifts());
    while (levels_.back().columns() > kColumnsToSearch) levels_.push_back(levels_.back().coarser());
  }

  Evidence run() const {
    Evidence found{.direction = Evidence::Direction::not_checked};
    CenterFit fit;
    if (!paired_.on_lines.empty()) fit = fit_on_lines(found);
    // At a small tilt, both conditions apply, but the joining lines may pass the object by.
    if (!paired_.on_planes.empty()) {
      const CenterFit other = fit_on_planes();
      if (!fit.is_sound() || (other.is_sound() && other.error < fit.error && other.mismatch < fit.mismatch)) {
        fit = other;
        found = {.direction = Evidence::Direction::not_checked, .compared = "opposite views"};
      }
    }
    found.column = scan_.stated_center_column() + fit.offset;
    // Noise alone also has a least mismatch somewhere, about which the groups scatter little.
    found.column_error = fit.error / std::max(1 - fit.mismatch, 0.01);
    found.mismatch = fit.mismatch;
    found.is_ambiguous = fit.is_ambiguous;
    return found;
  }

 private:
  /// Tries every half sample across the detector on the coarsest level, and refines the best there.
  CenterFit search(const Consistency& consistency) const {
    const Sinograms& level = levels_.back();
    const double scale = level.column_scale();
    const Eigen::ArrayXd columns =
        Eigen::ArrayXd::LinSpaced(2 * level.columns() - 1, 0, static_cast<double>(level.columns() - 1)) * scale;
    const ProfileSums sums =
        compare_profiles(consistency, level, (columns - given_) / scale, Comparing::to_search, stop_);
    // A few slopes can agree by chance.
    const double least_slopes = std::max(0.01 * sums.slopes.rowwise().sum().maxCoeff(), 8.0);
    std::vector<ColumnCandidate> candidates;
    for (Index i = 0; i < columns.size(); ++i) {
      if (sums.slopes.row(i).sum() < least_slopes) continue;
      candidates.push_back({columns[i], sums.slopes.row(i).sum(), mismatch_at(sums, i),
                            (sums.detail.row(i) > 0).select(sums.difference.row(i) / sums.detail.row(i), 1)});
    }
    const std::optional<ColumnChoice> best = choose_column(candidates, scale);
    if (!best) return {};
    CenterFit fit = refined(consistency, level, best->column - given_);
    fit.is_ambiguous = best->is_ambiguous || is_flat_about(candidates, best->column, scale);
    return fit;
  }

  /// Finds the least sum of squared differences near an offset, by Newton's method.
  CenterFit refined(const Consistency& consistency, const Sinograms& level, double offset) const {
    // The step and the error that interpolation leaves in all parts of the scan alike are in samples.
    constexpr double kStep = 0.25;
    constexpr double kLeastError = 0.02;
    CenterFit fit{offset};
    for (int round = 0; round < 8; ++round) {
      const ProfileSums sums =
          compare_profiles(consistency, level, fit.offset / level.column_scale() + Eigen::Array3d(-kStep, 0, kStep),
                           Comparing::to_refine, stop_);
      const Eigen::ArrayXd slopes = (sums.difference.row(2) - sums.difference.row(0)).transpose() / 2;
      const double curvature = (sums.difference.row(2) + sums.difference.row(0) - 2 * sums.difference.row(1)).sum();
      fit.mismatch = mismatch_at(sums, 1);
      fit.error = HUGE_VAL;
      if (slopes.sum() == 0 && !(curvature > 0)) break;
      const double move =
          curvature > 0 ? std::clamp(-slopes.sum() / curvature, -3.0, 3.0) : std::copysign(2, -slopes.sum());
      fit.offset += move * kStep * level.column_scale();
      if (!(curvature > 0)) continue;
      // The error is how far the groups would each move the result. It counts twice, because the groups share
      // views.
      const auto groups = static_cast<double>(slopes.size());
      const double scatter =
          std::sqrt(2 * groups / (groups - 1) * (slopes - slopes.mean()).square().sum()) / curvature;
      fit.error = std::hypot(kStep * scatter, kLeastError) * level.column_scale();
      if (std::abs(move) < 0.1) break;
    }
    return fit;
  }

  /// Refines a fit on ever finer levels, until one adds more noise than detail. The mismatch stays that of the
  /// coarsest level, because noise would dominate it on the others.
  CenterFit refined_finely(const Consistency& consistency, CenterFit fit) const {
    for (auto level = levels_.rbegin() + 1; level != levels_.rend(); ++level) {
      const CenterFit finer = refined(consistency, *level, fit.offset);
      if (!(finer.error < 1.5 * fit.error)) break;
      fit.offset = finer.offset;
      fit.error = finer.error;
    }
    return fit;
  }

  CenterFit fit_on_lines(Evidence& found) const {
    const Consistency consistency = along_joining_lines(geometry_, paired_.reduction, paired_.on_lines);
    CenterFit fit = search(consistency);
    if (is_parallel(geometry_.beam())) return at_true_opposites(refined_finely(consistency, fit));
    if (scan_.orbit) {
      if (const std::optional<CenterFit> other = fit_with_other_signs(*scan_.orbit, fit, found)) return *other;
    }
    return refined_finely(consistency, fit);
  }

  /// Parallel views that are not quite opposite see a detail displaced by its depth times the missing angle. That
  /// cancels over a full turn. In a half turn, the fit is extrapolated to views that would be opposite.
  CenterFit at_true_opposites(CenterFit fit) const {
    const double miss = mean_miss_of(geometry_, paired_.on_lines);
    double doubt = miss * static_cast<double>(geometry_.columns()) / 8;
    if (!paired_.less_opposite.empty()) {
      const Consistency consistency = along_joining_lines(geometry_, paired_.reduction, paired_.less_opposite);
      const CenterFit farther = refined_finely(consistency, refined(consistency, levels_.back(), fit.offset));
      const double steps = miss / (mean_miss_of(geometry_, paired_.less_opposite) - miss);
      if (const double correction = steps * (fit.offset - farther.offset);
          farther.error < 1 && std::abs(correction) < 3 * doubt) {
        fit.offset += correction;
        doubt = std::hypot(correction / 3, steps * fit.error, steps * farther.error);
      }
    }
    fit.error = std::hypot(fit.error, doubt);
    return fit;
  }

  /// Tries the other direction of rotation and the other sign of the feed. If one of them fits clearly better than
  /// `given`, it notes that in `found`, and returns its fit.
  std::optional<CenterFit> fit_with_other_signs(const CircularOrbit& orbit, const CenterFit& given,
                                                Evidence& found) const {
    const auto is_clearly_better = [](const CenterFit& one, const CenterFit& other) {
      return one.mismatch < std::min(0.75 * other.mismatch - 0.005, kUnrelated);
    };
    std::optional<CenterFit> best;
    for (const auto& [turn, rise] : {std::pair{-1, 1}, {1, -1}, {-1, -1}}) {
      if (rise < 0 && orbit.feed == 0) continue;
      CircularOrbit other = orbit;
      for (double& angle : other.angles) angle *= turn;
      other.level_angle = turn * level_angle_of(orbit);
      other.feed *= rise;
      const Geometry geometry = shifted(Geometry(other), scan_.shifts);
      const Consistency consistency =
          along_joining_lines(geometry, paired_.reduction, joined_views(geometry, paired_.reduction.views));
      const CenterFit fit =
          given.is_sound() ? refined(consistency, levels_.back(), given.offset) : search(consistency);
      if (!fit.is_sound() || !is_clearly_better(fit, best.value_or(given))) continue;
      best = refined_finely(consistency, fit);
      found.direction = turn < 0 ? Evidence::Direction::reversed : Evidence::Direction::not_checked;
      if (orbit.feed != 0) found.better_feed = other.feed;
    }
    return best;
  }

  /// Searches with sums over the whole detector, which suit a small object. It then tries plates at several
  /// heights, and goes on with whatever fits best.
  CenterFit fit_on_planes() const {
    Consistency best = across_planes(geometry_, paired_, given_, std::nullopt);
    CenterFit fit = search(best);
    const Eigen::ArrayXd offset = Eigen::ArrayXd::Constant(1, fit.offset / levels_.back().column_scale());
    const auto mismatch_of = [&](const Consistency& consistency) {
      return mismatch_at(compare_profiles(consistency, levels_.back(), offset, Comparing::to_search, stop_), 0);
    };
    double least = mismatch_of(best);
    bool is_plate = false;
    for (int step = -6; step <= 6; ++step) {
      Consistency plate = across_planes(geometry_, paired_, given_, 0.05 * step);
      if (const double mismatch = mismatch_of(plate); mismatch < least) {
        least = mismatch;
        best = std::move(plate);
        is_plate = true;
      }
    }
    return refined_finely(best, is_plate ? search(best) : fit);
  }

  const ScanContents& scan_;
  const Geometry& geometry_;
  const PairedViews& paired_;
  const StopToken& stop_;
  /// The column that shows the axis in the scan's own geometry.
  double given_;
  std::vector<Sinograms> levels_;  ///< Each level is coarser than the one before.
};

}  // namespace

Index bytes_to_find_center(const PairedViews& paired, Index columns) {
  // The coarser levels are together smaller than the copy. In a laminography, each thread also holds a place, a
  // weight and a value for every sample of two views.
  constexpr Index kBytesPerSample = 44;
  const auto [views, rows, samples] = paired.reduction.shape(columns);
  return rows * samples *
         (views * kFloatBytes + (paired.on_planes.empty() ? 0 : kComparingThreads * kBytesPerSample));
}

Evidence center_from_pairs(const ScanContents& scan, const PairedViews& paired, std::vector<float> copy,
                           const StopToken& stop) {
  Evidence found = CenterFinder(scan, paired, std::move(copy), stop).run();
  found.roll = scan.orbit ? scan.orbit->roll : 0;
  found.fits_center_only = true;
  return found;
}

}  // namespace ctrecon
