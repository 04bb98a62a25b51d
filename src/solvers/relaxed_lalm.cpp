#include "solvers/relaxed_lalm.hpp"

#include <cmath>
#include <numbers>
#include <utility>

namespace ctrecon::solvers {
namespace {

/// The relaxation. The method converges for any value below 2, and is fastest just below it.
constexpr double kAlpha = 1.999;
constexpr double kLeastRho = 0.05;

}  // namespace

void WeightedScan::misfit(ConstArrayView x, const ViewList& views, ArrayView weighted, ArrayView plain) const {
  A.forward(x, weighted, views);
  for (Index i = 0; i < std::ssize(views); ++i)
    vectors::weigh_misfit(weighted.slab(i), plain.slab(i), b.slab(views[i]), weights.slab(views[i]));
}

ViewList WeightedScan::weighted_views() const {
  ViewList views = all_views(b.shape[0]);
  std::erase_if(views, [&](Index view) { return largest(weights.slab(view)) == 0; });
  return views.empty() ? all_views(b.shape[0]) : views;
}

Index RelaxedLalm::default_subsets(Index views) {
  // Subsets of fewer than 6 views would allow hardly any momentum. More than 10 subsets pay only if each still has
  // enough views to hide the time that a step spends on its volumes.
  return std::max(std::clamp<Index>(views / 6, 1, 10), ceil_div(views, 64));
}

double RelaxedLalm::rho_at(double step) const {
  if (step <= first_step_) return 1;
  const double ratio = std::numbers::pi / (kAlpha * (step - first_step_ + 1));
  return std::max(ratio * std::sqrt(1 - ratio * ratio / 4), least_rho_);
}

RelaxedLalm::RelaxedLalm(const WeightedScan& scan, const ViewList& views, Index subsets)
    : scan_(scan),
      subsets_(ordered_subsets(views, subsets)),
      views_(std::ssize(views)),
      // A detail that only one view sees gets alpha / (rho * views in a subset) times its full step at once, which
      // must stay well below 2.
      least_rho_(subsets == 1
                     ? kLeastRho
                     : std::max(kLeastRho,
                                std::min(1.5 * static_cast<double>(subsets) / static_cast<double>(views_), 1.0))),
      g_(scan.volume()),
      h_(scan.volume()),
      majorizer_(scan.volume()),
      gradient_(scan.volume()),
      weighted_misfit_(scan.projections(ceil_div(views_, subsets))),
      plain_misfit_(scan.projections(ceil_div(views_, subsets))) {
  compute_majorizer();
}

void RelaxedLalm::compute_majorizer() {
  // Voxels outside the support never move, so they need not count in D.
  Vector& ones = g_;
  Vector& coverage = h_;
  fill(ones, 1);
  vectors::confine(ones, {scan_.constraints.support});
  for (const ViewList& subset : subsets_) {
    const ArrayView rays = weighted_misfit_.slab(0, std::ssize(subset));
    scan_.A.forward(ones, rays, subset);
    for (Index i = 0; i < std::ssize(subset); ++i) multiply(rays.slab(i), scan_.weights.slab(subset[i]));
    // D must bound the curvature of every subset, which their mean does not if their weights are uneven.
    scan_.A.adjoint(rays, gradient_, subset);
    combine(gradient_, static_cast<double>(views_) / static_cast<double>(subset.size()), gradient_, 0, gradient_);
    raise_to(majorizer_, gradient_);
    fill(rays, 1);
    scan_.A.adjoint(rays, coverage, subset, /*accumulate=*/true);
  }
  largest_curvature_ = largest(majorizer_);
  if (const double most = largest(coverage); subsets() > 1 && most > 0) {
    // A voxel that a few views of each subset see, as outside the field of view, needs a step that much shorter.
    constexpr double kLeastCoverage = 0.05;
    raise_to(coverage, kLeastCoverage * most);
    invert(coverage);
    multiply(majorizer_, coverage);
    combine(majorizer_, most, majorizer_, 0, majorizer_);
  }
  // Where rays end, the negative lobes of a resampled detector and rounding leave values near 0 that bound nothing.
  constexpr double kLeastShareOfLargest = 1e-6;
  raise_to(majorizer_, kLeastShareOfLargest * largest_curvature_);
  fill(g_, 0);
  fill(h_, 0);
}

void RelaxedLalm::restart() { steps_ = first_step_ = misfit_ = least_misfit_ = 0; }

void RelaxedLalm::guard_against_divergence() {
  // The misfit may also rise in the first passes, while the penalty takes effect.
  constexpr double kPassesToSettle = 3;
  constexpr double kMostRise = 1.3;
  const double misfit = std::exchange(misfit_, 0);
  if (subsets() == 1 || steps_ - first_step_ <= kPassesToSettle * static_cast<double>(subsets())) {
    least_misfit_ = misfit;
  } else if (misfit > kMostRise * least_misfit_ && least_rho_ < 1) {
    least_rho_ = std::min(3 * least_rho_, 1.0);
    first_step_ = steps_;
  }
  least_misfit_ = std::min(least_misfit_, misfit);
}

void RelaxedLalm::step(ArrayView x, const HuberPenalty& penalty) {
  const ViewList& views = subset_at(steps_);
  const ArrayView weighted = weighted_misfit_.slab(0, std::ssize(views));
  scan_.misfit(x, views, weighted, plain_misfit_.slab(0, std::ssize(views)));
  scan_.A.adjoint(weighted, gradient_, views);

  const double previous_rho = rho_at(steps_ - 1);
  vectors::LalmCoefficients numbers{
      .gradient_scale = static_cast<float>(views_) / static_cast<float>(views.size()),
      .share_in_g = steps_ == first_step_ ? 1 : static_cast<float>(previous_rho * kAlpha / (previous_rho + 1)),
      .share_in_h = steps_ == first_step_ ? 1 : static_cast<float>(kAlpha),
      .rho = static_cast<float>(rho_at(steps_)),
      .strengths = {},
      .inverse_thresholds = {}};
  // The gradient is measured over the side of a cube that is as large as a voxel.
  const Eigen::Array3d per_difference =
      std::cbrt(scan_.A.grid().voxel_size().prod()) / scan_.A.grid().voxel_size().array();
  Eigen::Array3f::Map(numbers.strengths) = (penalty.strength * per_difference.square()).cast<float>();
  Eigen::Array3f::Map(numbers.inverse_thresholds) = (per_difference / penalty.threshold).cast<float>();
  vectors::take_lalm_step({gradient_, g_, h_, majorizer_, x}, scan_.constraints, numbers);
  assign(x, gradient_);
  misfit_ += dot(weighted, plain_misfit_.slab(0, std::ssize(views)));
  if (static_cast<Index>(++steps_) % subsets() == 0) guard_against_divergence();
}

double RelaxedLalm::last_squared_residual() const {
  const ConstArrayView misfit = plain_misfit_.slab(0, std::ssize(subset_at(steps_ - 1)));
  return dot(misfit, misfit);
}

double RelaxedLalm::residual_of(ConstArrayView x) {
  double sum = 0;
  for (const ViewList& views : subsets_) {
    const ArrayView plain = plain_misfit_.slab(0, std::ssize(views));
    scan_.misfit(x, views, weighted_misfit_.slab(0, std::ssize(views)), plain);
    sum += dot(plain, plain);
  }
  return std::sqrt(sum);
}

}  // namespace ctrecon::solvers
