// Penalized weighted least squares (Sauer and Bouman 1993; Fessler 1994). The weight of a sample is its
// count, which is the inverse of its line integral's variance. relaxed_lalm.hpp has the objective and its solver.

#include <cmath>

#include "base/notice.hpp"
#include "corrections/median.hpp"
#include "corrections/repair.hpp"
#include "options/messages.hpp"
#include "solvers/first_volume.hpp"
#include "solvers/problem.hpp"
#include "solvers/smoothness.hpp"
#include "solvers/solve.hpp"
#include "solvers/solver_options.hpp"

namespace ctrecon::solvers {
namespace {

/// Decides when a run has converged, from a sample of the volume's slices. Each subset pulls x its own way, so the
/// voxels never come to rest. The test therefore compares volumes that follow the same subset.
class ConvergenceTest {
 public:
  explicit ConvergenceTest(const Problem& problem)
      : x_(problem.x),
        slices_(sampled_views(x_.shape[0], std::max<Index>(x_.shape[0] / 32, 8))),
        earlier({std::ssize(slices_), x_.shape[1], x_.shape[2]}, problem.places.volumes) {}

  /// Call it after each iteration, with the number of steps so far.
  bool is_passed(double steps) {
    // The limit holds for this many steps, and is a fraction of the mean attenuation.
    constexpr double kSteps = 10;
    constexpr double kMostChange = 1e-3;
    if (steps < earlier_steps + kSteps) return false;
    std::vector<double> masses;
    masses.reserve(slices_.size());
    for (const Index slice : slices_) masses.push_back(vectors::sum_of_magnitudes(x_.slab(slice)));
    // Nearly empty slices do not count, and the median passes over the end slices, which few rays pin down.
    std::vector<float> changes;
    for (Index i = 0; i < std::ssize(slices_); ++i) {
      if (masses[i] > std::ranges::max(masses) / 4)
        changes.push_back(static_cast<float>(vectors::distance(earlier.slab(i), x_.slab(slices_[i])) / masses[i]));
    }
    gather(earlier, x_, slices_);
    const double allowed = kMostChange * (steps - earlier_steps) / kSteps;
    earlier_steps = steps;
    return changes.empty() || median(changes) <= allowed;
  }

 private:
  ConstArrayView x_;
  std::vector<Index> slices_;

 public:
  /// A checkpoint holds these two.
  Vector earlier;
  double earlier_steps = 0;
};

/// Makes the first volume in x if the method is free to, and returns the penalty. `smoothness` is chosen unless the
/// options give it.
HuberPenalty start(const Problem& problem, const WeightedScan& scan, const ViewList& views, double& smoothness) {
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
    // Values that may be negative are no attenuation, and say nothing about the counts.
    if (problem.constraints.lower >= 0)
      weigh_by_transmission(*own_weights, problem.b, problem.A.options().on_notice);
  }
  const WeightedScan scan{
      problem.A,           problem.b,      own_weights ? own_weights->view() : problem.weights.value(),
      problem.constraints, problem.places, problem.has_plausible_samples};
  const ViewList views = scan.weighted_views();
  double smoothness = 0;
  HuberPenalty penalty = problem.resumes ? HuberPenalty{} : start(problem, scan, views, smoothness);
  RelaxedLalm lalm(scan, views, ceil_div(problem.options.subsets.value() * std::ssize(views), problem.b.shape[0]));
  ConvergenceTest convergence(problem);
  std::vector<Vector*> state_vectors = lalm.state_vectors();
  std::vector<double*> state_numbers = lalm.state_numbers();
  state_vectors.push_back(&convergence.earlier);
  state_numbers.insert(state_numbers.end(),
                       {&convergence.earlier_steps, &smoothness, &penalty.strength, &penalty.threshold});
  problem.restore_state(state_vectors, state_numbers);
  problem.note_smoothness(smoothness);

  const auto last_step =
      static_cast<double>(most_iterations(problem.options)) * static_cast<double>(lalm.subsets());
  IterationResult result{};
  do {
    double squared_residual = 0;
    for (Index subset = 0; subset < lalm.subsets(); ++subset) {
      lalm.step(problem.x, penalty);
      squared_residual += lalm.last_squared_residual();
      if (problem.proximal_step) problem.finish_update(lalm.last_step_size());
    }
    result.has_converged = !problem.options.iterations && convergence.is_passed(lalm.steps());
    // The exact residual takes another projection, so only the last iteration gets it.
    const bool is_last = result.has_converged || lalm.steps() >= last_step;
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

const Solver kPwls{.run = pwls, .volumes = 4, .scans = 1, .passes_to_start = 4, .passes_per_iteration = 2};

}  // namespace ctrecon::solvers
