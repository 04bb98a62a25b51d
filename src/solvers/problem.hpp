#pragma once

// This header has what the solvers share. The solvers compute only with projectors and vector functions.

#include "ctrecon/solvers.hpp"
#include "plan/vector_plan.hpp"
#include "solvers/progress_projector.hpp"
#include "vectors/solver_steps.hpp"

namespace ctrecon::solvers {

/// A solver reports this result after each iteration.
struct IterationResult {
  /// |b - A x| over the samples that have a weight.
  double residual;
  /// True if the method's own rule says that further iterations would change little.
  bool has_converged = false;
};

/// The system A x = b, as a solver gets it. b, x, the weights and the support can be combined with vectors in
/// `places`, where the solver keeps its own.
struct Problem {
  ProgressProjector& A;
  ConstArrayView b;
  ArrayView x;
  /// Every default is filled in. The arrays among them may lie elsewhere, so use the next two members instead.
  const SolverOptions& options;
  std::optional<ConstArrayView> weights;
  vectors::Constraints constraints;
  Places places;
  /// True if the method may replace x by a start of its own.
  bool is_free_to_start;
  /// True if the samples without weight hold plausible values, so that FDK can use them.
  bool has_plausible_samples;
  /// True if restore_state() is going to restore a checkpoint.
  bool resumes;

  /// The solver calls this after each iteration. It records the residual and may save a checkpoint. Returns true if
  /// another iteration is to follow.
  std::function<bool(IterationResult result)> end_iteration;
  /// Returns whether the caller changed x during the last end_iteration(). All that follows from x is then stale.
  std::function<bool()> x_was_edited;
  /// The solver calls this once before its loop, to name the vectors and numbers besides x that one iteration
  /// passes to the next. Returns true if they and x have been restored from a checkpoint.
  std::function<bool(std::vector<Vector*> vectors, std::vector<double*> numbers)> restore_state;
  /// Applies the caller's proximal step to x. It is empty if there is none.
  std::function<void(double step)> proximal_step;
  /// Takes the smoothness that the method has chosen.
  std::function<void(double smoothness)> note_smoothness;

  Vector volume() const { return {x.shape, places.volumes}; }
  Vector projections() const { return {b.shape, places.scans}; }

  /// r = b - A x
  void residual(ArrayView r) const {
    A.forward(x, r);
    combine(r, 1, b, -1, r);
  }
  /// Returns the norm of the samples that have a weight.
  double norm_of(ConstArrayView samples) const { return vectors::norm_where_weighted(samples, weights); }
  void weigh(ArrayView samples) const {
    if (weights) multiply(samples, *weights);
  }
  /// Call it after each update of x, with the size of that update's step. It applies the caller's proximal step,
  /// and then the bounds and the support.
  void finish_update(double step) const {
    if (proximal_step) proximal_step(step);
    vectors::confine(x, constraints);
  }

  /// Turns the sums of A's rows, which are the rays' lengths in the volume, into weights by inverting them. A ray
  /// that only grazes the volume would amplify its noise without bound, so each ray counts as at least one voxel
  /// long.
  void invert_row_sums(ArrayView sums) const;
  /// Inverts the sums of A's columns, and returns the least inverse. Each sum counts as at least a thousandth of
  /// the largest, which limits the weight of a voxel that few rays meet.
  static double invert_column_sums(ArrayView sums);
};

/// An iterative method, with the memory and the work that it needs.
struct Solver {
  void (*run)(const Problem& problem);
  /// The number of vectors that `run` allocates with the shape of the volume, and with the shape of the scan.
  Index volumes;
  Index scans;
  /// The number of passes (see ProgressProjector) before the first iteration, and in each iteration.
  Index passes_to_start;
  Index passes_per_iteration;
  /// This is true if each iteration computes its residual from b anew, and so follows any change of b.
  bool rereads_b = false;

  double passes(Index iterations) const {
    return static_cast<double>(passes_to_start) +
           static_cast<double>(passes_per_iteration) * static_cast<double>(iterations);
  }
};

extern const Solver kSirt;
extern const Solver kOsSart;
extern const Solver kCgls;
extern const Solver kFistaTv;
extern const Solver kPwls;

const Solver& solver_for(Method method);

/// Returns the number of a run's vectors, including b, x, the weights and the support.
VectorCounts vectors_needed(const SolverOptions& options);

/// Returns the number of float32 values in those vectors.
Index values_needed(const SolverOptions& options, const Grid& grid, const Geometry& geometry);

}  // namespace ctrecon::solvers
