#include "solvers/relaxed_lalm.hpp"

#include <cmath>
#include <numbers>

namespace ctrecon::solvers {
namespace {

/// The relaxation. The method converges for any value below 2, and is fastest just below it.
constexpr double kAlpha = 1.999;

}  // namespace

void WeightedScan::misfit(ConstArrayView x, const ViewList& views, ArrayView weighted, ArrayView plain) const {
  A.forward(x, weighted, views);
  for (Index i = 0; i < std::ssize(views); ++i)
    vectors::weigh_misfit(weighted.slab(i), plain.slab(i), b.slab(views[i]), weights.slab(views[i]));
}

Index RelaxedLalm::default_subsets(Index views) {
  // Subsets of fewer than 6 views make the method diverge. More than 10 subsets pay only if each still has enough
  // views to hide the time that a step spends on its volumes.
  return std::max(std::clamp<Index>(views / 6, 1, 10), ceil_div(views, 64));
}

double RelaxedLalm::rho_at(double step) {
  // The errors of the subsets add up if rho goes on falling.
  constexpr double kLeastRho = 0.05;
  if (step < 1) return 1;
  const double ratio = std::numbers::pi / (kAlpha * (step + 1));
  return std::max(ratio * std::sqrt(1 - ratio * ratio / 4), kLeastRho);
}

RelaxedLalm::RelaxedLalm(const WeightedScan& scan, const ViewList& views, Index subsets)
    : g(scan.volume()),
      h(scan.volume()),
      scan_(scan),
      subsets_(ordered_subsets(views, subsets)),
      views_(std::ssize(views)),
      majorizer_(scan.volume()),
      gradient_(scan.volume()),
      weighted_misfit_(scan.projections(ceil_div(views_, subsets))),
      plain_misfit_(scan.projections(ceil_div(views_, subsets))) {
  // Voxels outside the support never move, so they need not count in D.
  fill(gradient_, 1);
  vectors::confine(gradient_, {scan.constraints.support});
  for (const ViewList& subset : subsets_) {
    const ArrayView lengths = weighted_misfit_.slab(0, std::ssize(subset));
    scan.A.forward(gradient_, lengths, subset);
    for (Index i = 0; i < std::ssize(subset); ++i) multiply(lengths.slab(i), scan.weights.slab(subset[i]));
    scan.A.adjoint(lengths, majorizer_, subset, /*accumulate=*/true);
  }
  // Where rays end, the negative lobes of a resampled detector and rounding leave values near 0 that bound nothing.
  constexpr double kLeastShareOfLargest = 1e-6;
  largest_curvature_ = largest(majorizer_);
  raise_to(majorizer_, kLeastShareOfLargest * largest_curvature_);
}

void RelaxedLalm::step(ArrayView x, const HuberPenalty& penalty) {
  const ViewList& views = subset_at(steps);
  const ArrayView weighted = weighted_misfit_.slab(0, std::ssize(views));
  scan_.misfit(x, views, weighted, plain_misfit_.slab(0, std::ssize(views)));
  scan_.A.adjoint(weighted, gradient_, views);

  const double previous_rho = rho_at(steps - 1);
  vectors::LalmCoefficients numbers{
      .gradient_scale = static_cast<float>(views_) / static_cast<float>(views.size()),
      .share_in_g = steps == 0 ? 1 : static_cast<float>(previous_rho * kAlpha / (previous_rho + 1)),
      .share_in_h = steps == 0 ? 1 : static_cast<float>(kAlpha),
      .rho = static_cast<float>(rho_at(steps)),
      .strengths = {},
      .inverse_thresholds = {}};
  // The gradient is measured over the side of a cube that is as large as a voxel.
  const Eigen::Array3d per_difference =
      std::cbrt(scan_.A.grid().voxel_size().prod()) / scan_.A.grid().voxel_size().array();
  Eigen::Array3f::Map(numbers.strengths) = (penalty.strength * per_difference.square()).cast<float>();
  Eigen::Array3f::Map(numbers.inverse_thresholds) = (per_difference / penalty.threshold).cast<float>();
  vectors::take_lalm_step({gradient_, g, h, majorizer_, x}, scan_.constraints, numbers);
  assign(x, gradient_);
  ++steps;
}

double RelaxedLalm::last_squared_residual() const {
  const ConstArrayView misfit = plain_misfit_.slab(0, std::ssize(subset_at(steps - 1)));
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
