#include <cmath>

#include "ctrecon/errors.hpp"
#include "solvers/problem.hpp"

namespace ctrecon {

std::vector<double> solve(Projector& A, ConstArrayView b, ArrayView x, const SolverOptions& options) {
  const solvers::Solver& solver = solvers::solver_for(options.method);
  const SolverOptions settled = solvers::resolved(options, A.geometry().shape()[0]);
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

  const Place place = A.place_for(solvers::values_needed(settled.method, A));
  std::optional<Vector> own_b;
  std::optional<Vector> own_x;
  if (place.gpu || b.memory == Memory::gpu) own_b.emplace(b, place);
  if (place.gpu || x.memory == Memory::gpu) own_x.emplace(x, place);

  std::vector<double> residuals;
  const auto goes_on = [&](double residual) {
    residuals.push_back(norm_of_b > 0 ? residual / norm_of_b : residual);
    if (!std::isfinite(residual))
      throw InputError("the solver's values left the range of float32; check the units");
    const bool wanted = !settled.on_iteration || settled.on_iteration(std::ssize(residuals), residuals.back());
    return wanted && std::ssize(residuals) < *settled.iterations;
  };
  solvers::Watched watched(
      A, place, settled.on_progress,
      static_cast<double>(solver.passes_to_start) +
          static_cast<double>(solver.passes_an_iteration) * static_cast<double>(*settled.iterations));
  solver.run({watched, own_b ? own_b->view() : b, own_x ? own_x->view() : x, settled, place, goes_on});
  // Freeing a vector on a GPU waits for the work in flight there.
  if (own_x) assign(x, *own_x);
  if (settled.on_progress && !settled.on_progress(1)) throw Cancelled("stopped as the last iteration ended");
  return residuals;
}

}  // namespace ctrecon
