// SIRT:  x <- x + C A' R (b - A x),  where R and C are the inverses of A's row and column sums.

#include "solvers/problem.hpp"

namespace ctrecon::solvers {
namespace {

void sirt(const Problem& problem) {
  ProgressProjector& A = problem.A;
  const ArrayView x = problem.x;
  Vector R = problem.projections();
  Vector r = problem.projections();
  Vector C = problem.volume();
  Vector update = problem.volume();

  // R = 1 / (A 1),  C = 1 / (A' 1)
  fill(update, 1);
  A.forward(update, R);
  problem.invert_row_sums(R);
  fill(r, 1);
  A.adjoint(r, C);
  Problem::invert_column_sums(C);

  problem.resumes({}, {});
  problem.residual(r);
  do {
    multiply(r, R);
    A.adjoint(r, update);
    multiply(update, C);
    add(x, 1, update);
    problem.constrain(x);
    problem.residual(r);
  } while (problem.goes_on(norm(r)));
}

}  // namespace

const Solver kSirt{.name = "sirt",
                   .run = sirt,
                   .default_iterations = 100,
                   .volumes = 2,
                   .scans = 2,
                   .passes_to_start = 3,
                   .passes_per_iteration = 2};

}  // namespace ctrecon::solvers
