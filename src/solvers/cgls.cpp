// CGLS: the conjugate gradient method for least squares (Hestenes and Stiefel 1952). It solves the normal equations
// A'A x = A'b without forming A'A. A prime marks the transpose, which is the backprojection.

#include "solvers/problem.hpp"

namespace ctrecon::solvers {
namespace {

void cgls(const Problem& problem) {
  ProgressProjector& A = problem.A;
  const ArrayView x = problem.x;
  Vector r = problem.projections();
  Vector q = problem.projections();
  Vector s = problem.volume();
  Vector p = problem.volume();
  // Both quotients below are 0 / 0 once the solution is reached, and then count as 0.
  const auto quotient = [](double numerator, double denominator) {
    return denominator > 0 ? numerator / denominator : 0;
  };

  double gamma = 0;
  if (!problem.restore_state({&r, &p}, {&gamma})) problem.residual(r);
  do {
    // s = A' r,  gamma = |s|^2,  p = s + (gamma / previous_gamma) p
    A.adjoint(r, s);
    const double previous_gamma = gamma;
    gamma = dot(s, s);
    combine(p, 1, s, quotient(gamma, previous_gamma), p);

    // q = A p,  alpha = (r . q) / |q|^2,  x += alpha p,  r -= alpha q
    // The published step is gamma / |q|^2, which is equal in exact arithmetic. This form minimizes |r - alpha q|
    // despite rounding errors, so the residual cannot grow.
    A.forward(p, q);
    const double alpha = quotient(dot(r, q), dot(q, q));
    add(x, alpha, p);
    add(r, -alpha, q);
  } while (problem.end_iteration(norm(r)));
}

}  // namespace

const Solver kCgls{.run = cgls,
                   .default_iterations = 20,
                   .volumes = 2,
                   .scans = 2,
                   .passes_to_start = 1,
                   .passes_per_iteration = 2};

}  // namespace ctrecon::solvers
