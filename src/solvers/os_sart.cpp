// OS-SART: the simultaneous algebraic reconstruction technique (Andersen and Kak 1984) with ordered subsets (Wang
// and Jiang 2004). One iteration applies this update for each subset s of the views in turn:
//
//   x <- x + C As' Rs (bs - As x)
//
// As and bs are the rows of A and b that belong to the subset, and Rs holds the inverses of the row sums of As. The
// published method has a C for each subset. Here C holds the inverse of each voxel's largest column sum in any
// subset, so that one volume serves all subsets.

#include "solvers/problem.hpp"
#include "solvers/subsets.hpp"

namespace ctrecon::solvers {
namespace {

/// A subset's views, and its slab of each vector that holds the subsets one after another.
struct Subset {
  ArrayView of(Vector& vector) const { return vector.slab(first, std::ssize(views)); }

  ViewList views;
  Index first;
};

std::vector<Subset> subsets_of(const Problem& problem, Index n) {
  std::vector<Subset> subsets;
  Index first = 0;
  for (const ViewList& views : ordered_subsets(all_views(problem.b.shape[0]), n)) {
    subsets.push_back({views, first});
    first += std::ssize(views);
  }
  return subsets;
}

void os_sart(const Problem& problem) {
  ProgressProjector& A = problem.A;
  const ArrayView x = problem.x;
  const std::vector<Subset> subsets = subsets_of(problem, problem.options.subsets.value());
  Vector b = problem.projections();
  Vector R = problem.projections();
  Vector whole_r = problem.projections();
  Vector C = problem.volume();
  Vector update = problem.volume();

  // Rs = ws / (As 1),  C = 1 / max(As' ws), where the weights ws are 1 unless the caller gives them
  fill(whole_r, 1);
  for (const Subset& s : subsets) {
    gather(s.of(b), problem.b, s.views);
    if (problem.weights) gather(s.of(whole_r), *problem.weights, s.views);
    fill(update, 1);
    A.forward(update, s.of(R), s.views);
    problem.invert_row_sums(s.of(R));
    multiply(s.of(R), s.of(whole_r));
    A.adjoint(s.of(whole_r), update, s.views);
    raise_to(C, update);
  }
  const double step = Problem::invert_column_sums(C);

  problem.restore_state({}, {});
  do {
    for (const Subset& s : subsets) {
      const ArrayView r = s.of(whole_r);
      A.forward(x, r, s.views);
      combine(r, 1, s.of(b), -1, r);
      multiply(r, s.of(R));
      A.adjoint(r, update, s.views);
      multiply(update, C);
      add(x, 1, update);
      problem.finish_update(step);
    }
    problem.residual(whole_r);
  } while (problem.end_iteration({problem.norm_of(whole_r)}));
}

}  // namespace

const Solver kOsSart{.run = os_sart, .volumes = 2, .scans = 3, .passes_to_start = 2, .passes_per_iteration = 3};

}  // namespace ctrecon::solvers
