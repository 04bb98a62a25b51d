#include "solvers/problem.hpp"

#include <algorithm>
#include <limits>

namespace ctrecon::solvers {

void Problem::invert_row_sums(ArrayView sums) const {
  raise_to(sums, A.grid().voxel_size().minCoeff());
  invert(sums);
}

double Problem::invert_column_sums(ArrayView sums) {
  const double most = std::max<double>(largest(sums), 1e3 * std::numeric_limits<float>::min());
  raise_to(sums, 1e-3 * most);
  invert(sums);
  return 1 / most;
}

const Solver& solver_for(Method method) {
  switch (method) {
    case Method::sirt: return kSirt;
    case Method::os_sart: return kOsSart;
    case Method::cgls: return kCgls;
    case Method::fista_tv: return kFistaTv;
    case Method::pwls: return kPwls;
  }
  return kCgls;  // for a number that is not a Method
}

VectorCounts vectors_needed(const SolverOptions& options) {
  const Solver& solver = solver_for(options.method);
  const bool has_weights = options.weights || options.method == Method::pwls;
  return {solver.volumes + (options.support ? 2 : 1), solver.scans + (has_weights ? 2 : 1)};
}

Index values_needed(const SolverOptions& options, const Grid& grid, const Geometry& geometry) {
  const auto [volumes, scans] = vectors_needed(options);
  return volumes * grid.size().prod() + scans * whole(geometry.shape()).count();
}

}  // namespace ctrecon::solvers
