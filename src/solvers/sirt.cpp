// SIRT, the simultaneous iterative reconstruction technique (Gilbert 1972), in its usual matrix form:
//
//   x <- x + C A' R (b - A x)
//
// R and C are diagonal matrices that hold the inverses of A's row sums and column sums. The caller's weights
// multiply R, and the terms of the column sums.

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

  // R = w / (A 1),  C = 1 / (A' w)
  fill(update, 1);
  A.forward(update, R);
  problem.invert_row_sums(R);
  problem.weigh(R);
  fill(r, 1);
  problem.weigh(r);
  A.adjoint(r, C);
  const double step = Problem::invert_column_sums(C);

  problem.restore_state({}, {});
  problem.residual(r);
  do {
    if (problem.x_was_edited()) problem.residual(r);
    multiply(r, R);
    A.adjoint(r, update);
    multiply(update, C);
    add(x, 1, update);
    problem.finish_update(step);
    problem.residual(r);
  } while (problem.end_iteration({problem.norm_of(r)}));
}

}  // namespace

const Solver kSirt{
    .run = sirt, .volumes = 2, .scans = 2, .passes_to_start = 3, .passes_per_iteration = 2, .rereads_b = true};

}  // namespace ctrecon::solvers
