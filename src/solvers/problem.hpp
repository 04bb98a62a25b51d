#pragma once

// The solvers use nothing but the public API.

#include "ctrecon/solvers.hpp"

namespace ctrecon::solvers {

/// A projector whose calls count toward a solver's progress.
class ProgressProjector {
 public:
  /// A pass is one projection or backprojection of all views.
  ProgressProjector(Projector& projector, Place place, ProgressCallback on_progress, double passes);

  double fraction_done() const { return views_done_ / all_views_; }
  const Grid& grid() const { return projector_.grid(); }
  void forward(ConstArrayView volume, ArrayView projections, const std::vector<Index>& views = {});
  void adjoint(ConstArrayView projections, ArrayView volume, const std::vector<Index>& views = {});

 private:
  CallOptions count_call(const std::vector<Index>& views);

  Projector& projector_;
  Place place_;
  ProgressCallback on_progress_;
  double all_views_;
  double views_done_ = 0;
};

/// A x = b, with b and x where the solver's vectors go.
struct Problem {
  ProgressProjector& A;
  ConstArrayView b;
  ArrayView x;
  /// With every default filled in.
  const SolverOptions& options;
  Place place;
  /// Takes |b - A x| after an iteration, and says whether to do another.
  std::function<bool(double residual)> goes_on;
  /// Names what an iteration hands to the next, beside x. True if all now hold the values of a checkpoint.
  std::function<bool(std::vector<Vector*> vectors, std::vector<double*> numbers)> resumes;

  Vector volume() const { return {x.shape, place}; }
  Vector projections() const { return {b.shape, place}; }

  /// r = b - A x
  void residual(ArrayView r) const {
    A.forward(x, r);
    combine(r, 1, b, -1, r);
  }
  void constrain(ArrayView volume) const {
    if (options.non_negative) raise_to(volume, 0);
  }

  /// Turns sums of A's rows, which are the rays' lengths, into weights. A ray that only grazes the volume would
  /// magnify its noise without bound, so each counts as at least one voxel long.
  void invert_row_sums(ArrayView sums) const;
  /// The same for columns, where a voxel counts as at least a thousandth of the best seen one.
  static void invert_column_sums(ArrayView sums);
};

struct Solver {
  const char* name;
  void (*run)(const Problem& problem);
  Index default_iterations;
  /// What it allocates.
  Index volumes;
  Index scans;
  Index passes_to_start;
  Index passes_per_iteration;

  double passes(Index iterations) const {
    return static_cast<double>(passes_to_start) +
           static_cast<double>(passes_per_iteration) * static_cast<double>(iterations);
  }
};

extern const Solver kSirt;
extern const Solver kOsSart;
extern const Solver kCgls;
extern const Solver kFistaTv;

const Solver& solver_for(Method method);

/// In all vectors, b and x among them.
Index values_needed(Method method, const Grid& grid, const Geometry& geometry);

/// Fills in the defaults. Throws InputError for options that make no sense.
SolverOptions resolved(SolverOptions options, Index views);

}  // namespace ctrecon::solvers
