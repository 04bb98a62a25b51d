#include <cmath>

#include "ctrecon/errors.hpp"
#include "solvers/checkpoints.hpp"
#include "solvers/problem.hpp"

namespace ctrecon {

std::vector<double> solve(Projector& A, ConstArrayView b, ArrayView x, const SolverOptions& options) {
  return solvers::solve(A, b, x, options, nullptr);
}

std::vector<double> solvers::solve(Projector& A, ConstArrayView b, ArrayView x, const SolverOptions& options,
                                   Checkpoints* checkpoints) {
  const Solver& solver = solver_for(options.method);
  const SolverOptions effective = resolved(options, A.geometry().shape()[0]);
  if (b.shape != A.geometry().shape() || x.shape != A.grid().shape()) {
    throw InputError("b must have the shape of the projector's geometry, and x that of its grid");
  }
  if (std::less<>()(b.data, x.data + x.size()) && std::less<>()(x.data, b.data + b.size())) {
    throw InputError("x overlaps b; give it its own memory");
  }
  const double norm_of_b = norm(b);
  if (!std::isfinite(norm_of_b + norm(x))) {
    throw InputError("b or the start in x holds NaN or infinity; repair it first, as read_line_integrals does");
  }

  const Place place = A.place_for(values_needed(effective.method, A.grid(), A.geometry()));
  std::optional<Vector> own_b;
  std::optional<Vector> own_x;
  if (place.gpu || b.memory == Memory::gpu) own_b.emplace(b, place);
  if (place.gpu || x.memory == Memory::gpu) own_x.emplace(x, place);

  const ArrayView placed_x = own_x ? own_x->view() : x;
  std::vector<double> residuals = checkpoints != nullptr ? checkpoints->residuals() : std::vector<double>{};
  ProgressProjector with_progress(A, place, effective.on_progress,
                                  solver.passes(*effective.iterations - std::ssize(residuals)));

  std::vector<Vector*> state_vectors;
  std::vector<double*> numbers;
  const auto state = [&] {
    State now{{placed_x}, numbers, with_progress.fraction_done()};
    for (Vector* vector : state_vectors) now.arrays.push_back(*vector);
    return now;
  };
  const auto restore_state = [&](std::vector<Vector*> own_vectors, std::vector<double*> own_numbers) {
    state_vectors = std::move(own_vectors);
    numbers = std::move(own_numbers);
    if (!residuals.empty()) checkpoints->load(state());
    return !residuals.empty();
  };
  const auto end_iteration = [&](double residual) {
    residuals.push_back(norm_of_b > 0 ? residual / norm_of_b : residual);
    if (!std::isfinite(residual))
      throw InputError("the solver's values left the range of float32; check the units");
    const bool wanted = !effective.on_iteration || effective.on_iteration(std::ssize(residuals), residuals.back());
    if (!wanted || std::ssize(residuals) >= *effective.iterations) return false;
    if (checkpoints != nullptr) checkpoints->offer(state(), residuals);
    return true;
  };
  solver.run({with_progress, own_b ? own_b->view() : b, placed_x, effective, place, end_iteration, restore_state});
  // The result is complete on return, because freeing a vector on a GPU waits for the work in flight there.
  if (own_x) assign(x, *own_x);
  if (effective.on_progress && !effective.on_progress(1)) throw Cancelled("stopped as the last iteration ended");
  return residuals;
}

}  // namespace ctrecon
