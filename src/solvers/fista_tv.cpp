// FISTA on  |A x - b|^2 / 2 + L tau TV(x),  where TV sums the length of the gradient, and L bounds |A|^2.

#include <cmath>
#include <utility>

#include "solvers/problem.hpp"

namespace ctrecon::solvers {
namespace {

/// x = argmin |x - v|^2 / 2 + tau TV(x), within the constraint. That is x = v + div p for the best field p with no
/// vector longer than tau, which projected gradient steps find. p carries over from the last call, so a few
/// suffice.
void denoise(const Problem& problem, ConstArrayView v, double tau, const Field& p) {
  constexpr int kSteps = 5;
  const ArrayView x = problem.x;
  const Eigen::Array3d w = problem.A.grid().voxel_size().minCoeff() / problem.A.grid().voxel_size().array();
  const Eigen::Array3d step = w / (4 * w.square().sum());  // the divisor bounds |grad|^2
  for (int i = 0;; ++i) {
    assign(x, v);
    add_divergence(x, {w.x(), w.y(), w.z()}, p);
    problem.constrain(x);
    if (i == kSteps) return;
    add_gradient(p, {step.x(), step.y(), step.z()}, x);
    limit_lengths(p, tau);
  }
}

void fista_tv(const Problem& problem) {
  ProgressProjector& A = problem.A;
  const ArrayView x = problem.x;
  Vector r = problem.projections();    // b - A x
  Vector r_y = problem.projections();  // b - A y
  Vector y = problem.volume();
  Vector spare = problem.volume();
  std::array p{problem.volume(), problem.volume(), problem.volume()};

  // No element of A'A is negative, so its largest row sum bounds its eigenvalues. |b| / |A 1| is the mean
  // attenuation.
  fill(y, 1);
  A.forward(y, r);
  A.adjoint(r, y);
  const double L = largest(y);
  const double tau = L > 0 ? problem.options.tv_weight.value() * norm(problem.b) / norm(r) : 0;

  double t = 1;
  if (!problem.resumes({&r, &r_y, &y, &p[0], &p[1], &p[2]}, {&t})) {
    problem.residual(r);
    assign(y, x);
    assign(r_y, r);
  }
  do {
    // x = denoise(y + A' (b - A y) / L)
    A.adjoint(r_y, spare);
    add(y, L > 0 ? 1 / L : 0, spare);
    assign(spare, x);
    denoise(problem, y, tau, {p[0], p[1], p[2]});
    std::swap(r, r_y);
    problem.residual(r);

    // y = x + beta (x - the last x). A is linear, so the residuals combine in the same way.
    const double last_t = std::exchange(t, (1 + std::sqrt(1 + 4 * t * t)) / 2);
    const double beta = (last_t - 1) / t;
    combine(y, 1 + beta, x, -beta, spare);
    combine(r_y, 1 + beta, r, -beta, r_y);
  } while (problem.goes_on(norm(r)));
}

}  // namespace

const Solver kFistaTv{.name = "fista-tv",
                      .run = fista_tv,
                      .default_iterations = 100,
                      .volumes = 5,
                      .scans = 2,
                      .passes_to_start = 3,
                      .passes_per_iteration = 2};

}  // namespace ctrecon::solvers
