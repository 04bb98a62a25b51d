// FISTA, the fast iterative shrinkage-thresholding algorithm, with total variation (Beck and Teboulle 2009). It
// minimizes
//
//   sum of w (A x - b)^2 / 2 + L tau TV(x)
//
// TV(x) is the isotropic total variation: the sum over all voxels of the gradient's length. L is an upper bound of
// |A'WA|, and 1 / L is the step size. tau is `tv_weight` times the mean attenuation along the rays.

#include <cmath>
#include <utility>

#include "solvers/problem.hpp"

namespace ctrecon::solvers {
namespace {

/// The proximal step: sets x = argmin |x - v|^2 / 2 + tau TV(x), subject to the bounds and the
/// support. It solves the dual problem (Chambolle 2004), in which x = v + div p and no vector of the field p is
/// longer than tau. The method is Beck and Teboulle's gradient projection, without their acceleration. p keeps its
/// values from the previous call, so a few steps suffice.
void denoise(const Problem& problem, ConstArrayView v, double tau, const Field& p) {
  constexpr int kSteps = 5;
  const ArrayView x = problem.x;
  const Eigen::Array3d w = problem.A.grid().voxel_size().minCoeff() / problem.A.grid().voxel_size().array();
  const Eigen::Array3d step = w / (4 * w.square().sum());  // the divisor is an upper bound of |grad|^2
  for (int i = 0;; ++i) {
    assign(x, v);
    add_divergence(x, {w.x(), w.y(), w.z()}, p);
    vectors::confine(x, problem.constraints);
    if (i == kSteps || tau == 0) return;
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

  // A'WA has no negative element, so its largest row sum L = max(A'WA 1) bounds its eigenvalues. The quotient |b| /
  // |A 1| is the mean attenuation along the rays.
  fill(y, 1);
  A.forward(y, r);
  const double norm_of_lengths = problem.norm_of(r);
  problem.weigh(r);
  A.adjoint(r, y);
  const double L = largest(y);
  const double step = L > 0 ? 1 / L : 0;
  const double tau = L > 0 ? problem.options.tv_weight.value() * problem.norm_of(problem.b) / norm_of_lengths : 0;

  double t = 1;
  const auto start_from_x = [&] {
    t = 1;
    problem.residual(r);
    assign(y, x);
    assign(r_y, r);
  };
  if (!problem.restore_state({&r, &r_y, &y, &p[0], &p[1], &p[2]}, {&t})) start_from_x();
  do {
    if (problem.x_was_edited()) start_from_x();
    // x = denoise(y + A' W (b - A y) / L)
    problem.weigh(r_y);
    A.adjoint(r_y, spare);
    add(y, step, spare);
    assign(spare, x);
    denoise(problem, y, tau, {p[0], p[1], p[2]});
    if (problem.proximal_step) problem.finish_update(step);
    std::swap(r, r_y);
    problem.residual(r);

    // y = x + beta (x - previous x). `spare` holds the previous x, and r_y its residual. A is linear, so the
    // residual of y is the same combination of residuals, and needs no projection.
    const double previous_t = std::exchange(t, (1 + std::sqrt(1 + 4 * t * t)) / 2);
    const double beta = (previous_t - 1) / t;
    combine(y, 1 + beta, x, -beta, spare);
    combine(r_y, 1 + beta, r, -beta, r_y);
  } while (problem.end_iteration({problem.norm_of(r)}));
}

}  // namespace

const Solver kFistaTv{
    .run = fista_tv, .volumes = 5, .scans = 2, .passes_to_start = 3, .passes_per_iteration = 2, .rereads_b = true};

}  // namespace ctrecon::solvers
