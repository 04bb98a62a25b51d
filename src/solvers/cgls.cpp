// CGLS: the conjugate gradient method for least squares (Hestenes and Stiefel 1952). It solves the normal equations
// A'WA x = A'Wb without forming A'WA. A prime marks the transpose, which is the backprojection, and W holds the
// weights.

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
    if (problem.x_was_edited()) {
      vectors::confine(x, problem.constraints);
      problem.residual(r);
      gamma = 0;
    }
    // s = A' W r,  gamma = |s|^2,  p = s + (gamma / previous_gamma) p
    if (problem.weights) {
      assign(q, r);
      problem.weigh(q);
    }
    A.adjoint(problem.weights ? q : r, s);
    vectors::confine(s, problem.constraints);
    const double previous_gamma = gamma;
    gamma = dot(s, s);
    combine(p, 1, s, quotient(gamma, previous_gamma), p);

    // q = A p,  alpha = (r . W q) / (q . W q),  x += alpha p,  r -= alpha q
    // The published step is gamma / (q . W q), which is equal in exact arithmetic. This form minimizes the misfit
    // along q despite rounding errors, so the residual cannot grow.
    A.forward(p, q);
    const double alpha =
        quotient(vectors::weighted_dot(r, q, problem.weights), vectors::weighted_dot(q, q, problem.weights));
    add(x, alpha, p);
    add(r, -alpha, q);
  } while (problem.end_iteration({problem.norm_of(r)}));
}

}  // namespace

const Solver kCgls{.run = cgls, .volumes = 2, .scans = 2, .passes_to_start = 1, .passes_per_iteration = 2};

}  // namespace ctrecon::solvers
