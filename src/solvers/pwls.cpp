// Penalized weighted least squares (Sauer and Bouman 1993; Fessler 1994). The weight of a sample is its expected
// count, which is the inverse of its line integral's variance. relaxed_lalm.hpp has the objective and its solver.

#include <cmath>

#include "base/notice.hpp"
#include "corrections/repair.hpp"
#include "options/messages.hpp"
#include "solvers/first_volume.hpp"
#include "solvers/problem.hpp"
#include "solvers/smoothness.hpp"
#include "solvers/solve.hpp"
#include "solvers/solver_options.hpp"

namespace ctrecon::solvers {
namespace {

/// The run has converged once a step changes the voxels by less than this fraction of their mean.
constexpr double kConvergedChange = 3e-4;

/// Makes the first volume in x if the method is free to, and returns the penalty. `smoothness` is chosen unless the
/// options give it.
HuberPenalty start(const Problem& problem, const WeightedScan& scan, double& smoothness) {
  const ViewList views = all_views(problem.b.shape[0]);
  std::optional<Vector> beside_x;
  const ArrayView first = problem.is_free_to_start ? problem.x : beside_x.emplace(problem.volume()).view();
  make_first_volume(scan, views, first);
  const HuberPenalty unit = unit_penalty(scan, first);
  if (const std::optional<double> given = problem.options.smoothness) {
    smoothness = *given;
  } else {
    // The run starts from the same volume either way, so the chosen smoothness gives the same result when typed.
    const ChosenSmoothness chosen = choose_smoothness(scan, unit, first);
    if (chosen.used_scratch && problem.is_free_to_start) make_first_volume(scan, views, first);
    smoothness = chosen.smoothness;
    notify(problem.A.options().on_notice,
           fmt::format("chose {} {} from the data", option_name("smoothness"), smoothness));
  }
  return {smoothness * unit.strength, unit.threshold};
}

void pwls(const Problem& problem) {
  std::optional<Vector> own_weights;
  if (!problem.weights) {
    fill(own_weights.emplace(problem.projections()), 1);
    weigh_by_transmission(*own_weights, problem.b, problem.A.options().on_notice);
  }
  const WeightedScan scan{
      problem.A,           problem.b,      own_weights ? own_weights->view() : problem.weights.value(),
      problem.constraints, problem.places, problem.has_plausible_samples};
  double smoothness = 0;
  HuberPenalty penalty = problem.resumes ? HuberPenalty{} : start(problem, scan, smoothness);
  RelaxedLalm lalm(scan, all_views(problem.b.shape[0]), problem.options.subsets.value());
  problem.restore_state({&lalm.g, &lalm.h}, {&lalm.steps, &smoothness, &penalty.strength, &penalty.threshold});
  problem.note_smoothness(smoothness);

  const auto last_step =
      static_cast<double>(most_iterations(problem.options)) * static_cast<double>(lalm.subsets());
  IterationResult result{};
  do {
    double squared_residual = 0;
    double change = 0;
    for (Index subset = 1; subset <= lalm.subsets(); ++subset) {
      change = lalm.step(problem.x, penalty, /*measures_change=*/subset == lalm.subsets());
      squared_residual += lalm.last_squared_residual();
      if (problem.proximal_step) problem.finish_update(lalm.last_step_size());
    }
    // The first steps are short only because they have no momentum yet.
    constexpr double kLeastSteps = 30;
    if (getenv("PWLS_DEBUG")) fprintf(stderr, "steps %g change %.3g\n", lalm.steps, change);
    result.has_converged = !problem.options.iterations && lalm.steps >= kLeastSteps && change < kConvergedChange;
    // The exact residual takes another projection, so only the last iteration gets it.
    const bool is_last = result.has_converged || lalm.steps >= last_step;
    result.residual = is_last ? lalm.residual_of(problem.x) : std::sqrt(squared_residual);
  } while (problem.end_iteration(result));
}

}  // namespace

void weigh_by_transmission(ArrayView weights, ConstArrayView b, const NoticeCallback& on_notice) {
  // Noise and a correction of beam hardening can raise a measured line integral, but not by this much.
  const double most_measurable = -2 * std::log(kLeastTransmission);
  if (const double most = largest(b); most > most_measurable) {
    notify(on_notice, fmt::format("the line integrals reach {:.3g}, which no detector can measure, so the weights "
                                  "leave out the transmission",
                                  most));
  } else {
    vectors::attenuate(weights, b);
  }
}

const Solver kPwls{.run = pwls, .volumes = 4, .scans = 1, .passes_to_start = 3, .passes_per_iteration = 2};

}  // namespace ctrecon::solvers
