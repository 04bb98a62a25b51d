#pragma once

// The relaxed linearized augmented Lagrangian method with ordered subsets, or relaxed OS-LALM (Nien and Fessler
// 2016). It minimizes
//
//   sum of w (A x - b)^2 / 2  +  R(x)
//
// within the constraints. R sums Huber's function of the length of each voxel's gradient, so it acts as the
// isotropic total variation does at edges. With zeta as the gradient of the misfit from one subset, scaled to all
// views, and D = A' W A 1, one step is
//
//   g <- g + rho alpha / (rho + 1) (zeta - g)
//   h <- h + alpha (D x - zeta - h)
//   x <- x - (rho (D x - h) + (1 - rho) g + grad R(x)) / (rho D + the curvature of R)
//
// rho falls from 1 as the steps go on, which has the effect of momentum. Too low a rho makes the errors of the
// subsets grow, so it has a floor, and the floor is raised if the misfit shows that they grow nonetheless.

#include "solvers/progress_projector.hpp"
#include "solvers/subsets.hpp"
#include "vectors/solver_steps.hpp"

namespace ctrecon::solvers {

/// A scan with its weights, and the constraints on its volume.
struct WeightedScan {
  ProgressProjector& A;
  ConstArrayView b;
  ConstArrayView weights;
  vectors::Constraints constraints;
  Places places;
  /// See Problem::has_plausible_samples.
  bool has_plausible_samples;

  Vector volume() const { return {A.grid().shape(), places.volumes}; }
  Vector projections(Index views) const { return {{views, b.shape[1], b.shape[2]}, places.scans}; }
  /// Returns the views in which some sample has a weight.
  ViewList weighted_views() const;
  /// Sets `weighted` to W (A x - b) for the views, and `plain` to A x - b wherever a sample has a weight.
  void misfit(ConstArrayView x, const ViewList& views, ArrayView weighted, ArrayView plain) const;
};

/// The penalty is `strength` times d^2 / 2 for a gradient of length d up to `threshold`, and grows linearly beyond.
struct HuberPenalty {
  double strength = 0;
  double threshold = 1;
};

class RelaxedLalm {
 public:
  /// Hardly any problem gains from more steps than this.
  static constexpr Index kMostSteps = 200;

  /// Returns a number of subsets that is stable for a scan of this many views.
  static Index default_subsets(Index views);

  /// Computes D, which takes one projection and two backprojections of the views. The scan must outlive this
  /// object.
  RelaxedLalm(const WeightedScan& scan, const ViewList& views, Index subsets);

  Index subsets() const { return std::ssize(subsets_); }
  /// Forgets the momentum, so that the next step can start from any x or with another penalty.
  void restart();
  /// Updates x from the next subset.
  void step(ArrayView x, const HuberPenalty& penalty);
  /// Returns |A x - b|^2 over the last step's subset, for the x before that step.
  double last_squared_residual() const;
  /// Returns |A x - b| over all subsets.
  double residual_of(ConstArrayView x);
  /// Returns the smallest factor between the gradient and the change of a voxel, in the last step and without R.
  double last_step_size() const {
    return largest_curvature_ > 0 ? 1 / (rho_at(steps_ - 1) * largest_curvature_) : 0;
  }

  /// Returns the number of steps since the last restart().
  double steps() const { return steps_; }

  /// Returns the state that, beside x, one pass over the subsets hands to the next.
  std::vector<Vector*> state_vectors() { return {&g_, &h_}; }
  std::vector<double*> state_numbers() { return {&steps_, &first_step_, &least_rho_, &least_misfit_}; }

 private:
  void compute_majorizer();
  /// Call it after each pass over the subsets.
  void guard_against_divergence();
  double rho_at(double step) const;
  const ViewList& subset_at(double step) const { return subsets_[static_cast<Index>(step) % subsets()]; }

  const WeightedScan& scan_;
  const std::vector<ViewList> subsets_;
  const Index views_;
  double steps_ = 0;
  /// The step at which rho was last 1.
  double first_step_ = 0;
  double least_rho_;
  /// The weighted misfit of the current pass so far, and the least of any pass since that step.
  double misfit_ = 0;
  double least_misfit_ = 0;
  Vector g_;
  Vector h_;
  Vector majorizer_;
  double largest_curvature_ = 0;
  Vector gradient_;
  Vector weighted_misfit_;
  Vector plain_misfit_;
};

}  // namespace ctrecon::solvers
