// CGLS: conjugate gradients on A'A x = A'b.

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
  // Both quotients are 0 / 0 once the solution is reached.
  const auto over = [](double numerator, double denominator) {
    return denominator > 0 ? numerator / denominator : 0;
  };

  double gamma = 0;
  if (!problem.resumes({&r, &p}, {&gamma})) problem.residual(r);
  do {
    // s = A' r,  p = s + (|s|^2 / |the last s|^2) p
    A.adjoint(r, s);
    const double last_gamma = gamma;
    gamma = dot(s, s);
    combine(p, 1, s, over(gamma, last_gamma), p);

    // alpha minimizes |r - alpha A p|. Without rounding r . q is gamma, but in this form the residual cannot grow.
    A.forward(p, q);
    const double alpha = over(dot(r, q), dot(q, q));
    add(x, alpha, p);
    add(r, -alpha, q);
  } while (problem.goes_on(norm(r)));
}

}  // namespace

const Solver kCgls{.name = "cgls",
                   .run = cgls,
                   .default_iterations = 20,
                   .volumes = 2,
                   .scans = 2,
                   .passes_to_start = 1,
                   .passes_per_iteration = 2};

}  // namespace ctrecon::solvers
