#include "calibration/axis_fit.hpp"

#include "calibration/symmetric_systems.hpp"

namespace ctrecon {
namespace {

using Sums = OppositeRays::Sums;
using Groups = OppositeRays::Groups;
using Lines = Eigen::Array<double, OppositeRays::kLines, 1>;
using Curvature = Eigen::Matrix<double, kAxisParameters, kAxisParameters>;
template <int Parts>
using Slopes = Eigen::Matrix<double, kAxisParameters, Parts>;

constexpr Index kLeastOverlap = 3;
constexpr const char* kStopped = "the calibration was stopped";

Groups mismatch_by_group(const Sums& difference, const Sums& detail) {
  const Groups sums = detail.colwise().sum();
  return (sums > 0).select(difference.colwise().sum() / sums, 1);
}

/// Returns true if the score has a second peak, beyond the slopes of the highest, that is nearly as high.
bool has_rival(const std::vector<ColumnCandidate>& candidates, Index best) {
  const double top = candidates[best].score();
  // In a half fan, a wide overlap that agrees poorly scores about as high as the true, narrow one. Such a peak
  // counts only if the highest agrees poorly too.
  const double most_mismatch = candidates[best].mismatch > 0.55 ? HUGE_VAL : candidates[best].mismatch + 0.15;
  for (const Index step : {-1, 1}) {
    double valley = top;
    for (Index i = best; i >= 0 && i < std::ssize(candidates); i += step) {
      const double score = candidates[i].score();
      valley = std::min(valley, score);
      if (score > 0.7 * top && valley < 0.7 * score && candidates[i].mismatch < most_mismatch) return true;
    }
  }
  return false;
}

/// Counts the groups that fit far better at a column more than `distance` from the best one. With wrong angles, an
/// object off the axis gives each part of the scan a center of its own.
int dissenting_groups(const std::vector<ColumnCandidate>& candidates, const ColumnCandidate& best,
                      double distance) {
  int count = 0;
  for (int group = 0; group < OppositeRays::kGroups; ++group) {
    const auto score = [&](const ColumnCandidate& one) { return one.score_of(one.group_mismatches[group]); };
    const ColumnCandidate& own = *std::ranges::max_element(candidates, {}, score);
    if (std::abs(own.column - best.column) > distance && own.pairs > best.pairs / 2 &&
        own.group_mismatches[group] + 0.1 < 0.7 * best.group_mismatches[group])
      ++count;
  }
  return count;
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

/// The derivatives of the weighted squared differences, with each parameter measured in its own steps.
struct Derivatives {
  Slopes<OppositeRays::kGroups> by_group = Slopes<OppositeRays::kGroups>::Zero();
  Slopes<OppositeRays::kLines> by_line = Slopes<OppositeRays::kLines>::Zero();
  Curvature curvature = Curvature::Identity();
};

/// `at` returns the weighted squared differences at an offset in steps, and `middle` is their sum at no offset.
template <class At>
Derivatives derivatives_of(const At& at, double middle, const std::vector<AxisParameter>& free) {
  Derivatives result;
  Curvature& curvature = result.curvature;
  for (const AxisParameter i : free) {
    const Sums ahead = at(Axis::Unit(i));
    const Sums behind = at(-Axis::Unit(i));
    result.by_group.row(i) = (ahead - behind).colwise().sum() / 2;
    result.by_line.row(i) = (ahead - behind).rowwise().sum().transpose() / 2;
    curvature(i, i) = (ahead + behind).sum() - 2 * middle;
    for (const AxisParameter j : free) {
      if (j == i) break;
      const Axis both = Axis::Unit(i) + Axis::Unit(j);
      curvature(i, j) = curvature(j, i) =
          (at(both).sum() + at(-both).sum() - 2 * middle - curvature(i, i) - curvature(j, j)) / 2;
    }
  }
  return result;
}

/// Estimates the standard errors of a fit from how far the parts of the data would each move it. Each column of
/// `slopes` is the gradient of the mismatch in one part.
template <int Parts>
Axis scatter_of(const Curvature& inverse, const Slopes<Parts>& slopes) {
  const Slopes<Parts> pulls = inverse.lazyProduct(slopes.colwise() - slopes.rowwise().mean());
  // Each pair of rays is in two parts, which doubles the variance.
  return std::sqrt(2.0 * Parts / (Parts - 1)) * pulls.rowwise().norm();
}

/// Returns the standard errors in steps.
Axis standard_errors(const Derivatives& derivatives, const Curvature& inverse) {
  // Sampling and interpolation err in all parts alike, which no scatter shows. That error is taken to be this many
  // steps of the column, and it grows for a parameter to which the rays are less sensitive.
  constexpr double kLeastError = 0.03;
  const Axis least = kLeastError * (inverse.diagonal() * derivatives.curvature(kColumn, kColumn)).cwiseSqrt();
  return scatter_of(inverse, derivatives.by_group)
      .cwiseMax(scatter_of(inverse, derivatives.by_line))
      .cwiseMax(least);
}

}  // namespace

std::optional<ColumnChoice> choose_column(const std::vector<ColumnCandidate>& candidates, double column_scale) {
  const auto best = std::ranges::max_element(candidates, {}, &ColumnCandidate::score);
  if (best == candidates.end() || !(best->score() > 0)) return std::nullopt;
  // Two groups face each other, and can share a chance match. That counts only if the best is no better than
  // chance.
  const int most_dissent = best->mismatch > kUnrelated ? 1 : 2;
  return ColumnChoice{best->column, has_rival(candidates, best - candidates.begin()) ||
                                        dissenting_groups(candidates, *best, 2 * column_scale) > most_dissent};
}

AxisSearch search_axis(const OppositeRays& rays, double roll, const StopToken& stop) {
  const Sinograms& sinograms = rays.sinograms();
  const double scale = sinograms.column_scale();
  std::vector<ColumnCandidate> candidates;
  for (Index half = 0; half < 2 * sinograms.columns(); ++half) {
    stop.throw_if_requested(kStopped);
    const Axis axis{static_cast<double>(half) / 2 * scale, roll, 0, 0, 0};
    const Index overlap = rays.overlap(axis);
    if (overlap < kLeastOverlap) continue;
    const auto [difference, detail, pairs] = rays.compare(axis, overlap);
    candidates.push_back({axis[kColumn], static_cast<double>(pairs),
                          detail.sum() > 0 ? difference.sum() / detail.sum() : 1,
                          mismatch_by_group(difference, detail)});
  }
  const ColumnChoice best = choose_column(candidates, scale)
                                .value_or(ColumnChoice{(static_cast<double>(sinograms.columns()) * scale - 1) / 2});
  return {{best.column, roll, 0, 0, 0}, best.is_ambiguous};
}

AxisFit refine_axis(const OppositeRays& rays, const Axis& start, const std::vector<AxisParameter>& free,
                    const StopToken& stop) {
  // A weak pull toward no drift keeps the fit convex where the rays cannot show one, as along a uniform rod.
  constexpr double kDriftPrior = 2e-4;
  const double column_step = rays.sinograms().column_scale() / 3;
  AxisFit fit{start};
  for (int round = 0; round < 12; ++round) {
    stop.throw_if_requested(kStopped);
    const Index overlap = rays.overlap(fit.axis);
    if (overlap < 2) break;
    // A step of the column or the roll moves the farthest samples by a third of their spacing. A step of the drift
    // moves opposite rays against each other by about as much.
    const Axis steps{column_step,
                     column_step / std::max(rays.outermost_height(), static_cast<double>(overlap) * column_step),
                     4 * column_step, 4 * column_step, 4 * column_step};
    const OppositeRays::Comparison here = rays.compare(fit.axis, overlap);
    const Lines weights = weights_of(here);
    const Sums difference = here.difference.colwise() * weights;
    const Sums detail = here.detail.colwise() * weights;
    if (!(detail.sum() > 0)) break;
    fit.mismatch = difference.sum() / detail.sum();
    fit.group_mismatches = mismatch_by_group(difference, detail);

    const auto at = [&](const Axis& offset) -> Sums {
      return rays.compare(fit.axis + offset.cwiseProduct(steps), overlap).difference.colwise() * weights;
    };
    Derivatives derivatives = derivatives_of(at, difference.sum(), free);
    Axis slope = derivatives.by_group.rowwise().sum();
    const double prior = kDriftPrior * std::abs(derivatives.curvature(kColumn, kColumn));
    for (const AxisParameter i : free) {
      if (i < kDriftX) continue;
      derivatives.curvature(i, i) += prior;
      slope[i] += prior * fit.axis[i] / steps[i];
    }

    const bool is_convex = is_positive_definite(derivatives.curvature);
    Axis move = -(is_convex ? Axis(solve_symmetric(derivatives.curvature, slope)) : Axis(2 * slope.normalized()));
    move /= std::max(move.cwiseAbs().maxCoeff() / 3, 1.0);
    fit.axis += move.cwiseProduct(steps);
    fit.errors = Axis::Constant(HUGE_VAL);
    if (!is_convex) continue;
    const Axis errors = standard_errors(derivatives, symmetric_inverse(derivatives.curvature));
    for (const AxisParameter i : free) fit.errors[i] = errors[i] * steps[i];
    // A round that fits the drift is costly, and the drift is needed only roughly.
    if (move.norm() < (free.back() < kDriftX ? 0.1 : 0.3)) break;
  }
  return fit;
}

}  // namespace ctrecon
