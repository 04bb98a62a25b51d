#include "solvers/stall.hpp"

#include <fmt/core.h>

#include <cmath>

#include "base/notice.hpp"
#include "options/messages.hpp"
#include "solvers/subsets.hpp"

namespace ctrecon::solvers {
namespace {

/// The size of voxels and beam hardening leave about 0.01, and a scan without flats up to 0.07. An axis that is off
/// by 4% of the detector's width leaves 0.2.
constexpr double kHighResidual = 0.08;
/// A residual beyond this is too high even if it is all noise.
constexpr double kHopelessResidual = 0.75;

/// Returns whether the last quarter of the iterations has lowered the residual by less than a tenth.
bool has_stalled(const std::vector<double>& residuals) {
  constexpr std::size_t kLeastIterations = 4;
  return residuals.size() >= kLeastIterations &&
         residuals.back() > 0.9 * residuals[residuals.size() - 1 - residuals.size() / 4];
}

/// Returns the part of |b - A x|^2 that neighbouring samples share, from a few views. Noise adds nothing to the sum
/// of the products of two samples. They lie two columns apart, because a scintillator spreads noise to the next.
double shared_squared_residual(const Problem& problem) {
  constexpr Index kDistance = 2;
  const Box scan = whole(problem.b.shape);
  const ViewList views = sampled_views(scan.z.size(), 7);
  Vector projected({std::ssize(views), scan.y.size(), scan.x.size()}, problem.places.scans);
  problem.A.uncounted().forward(problem.x, projected, views);
  Array r({1, scan.y.size(), scan.x.size()});
  Array weights(r.shape());
  fill(weights, 1);
  double sum = 0;
  for (Index i = 0; i < std::ssize(views); ++i) {
    add(projected.slab(i), -1, problem.b.slab(views[i]));
    assign(r, projected.slab(i));
    if (problem.weights) assign(weights, problem.weights->slab(views[i]));
    for (Index row = 0; row < scan.y.size(); ++row) {
      for (Index column = kDistance; column < scan.x.size(); ++column) {
        if (weights(0, row, column) > 0 && weights(0, row, column - kDistance) > 0)
          sum += double{r(0, row, column)} * r(0, row, column - kDistance);
      }
    }
  }
  return sum * static_cast<double>(scan.z.size()) / static_cast<double>(views.size());
}

}  // namespace

void warn_of_a_stall(const Problem& problem, const std::vector<double>& residuals, double norm_of_b) {
  if (norm_of_b == 0 || !(residuals.back() > kHighResidual)) return;
  const NoticeCallback& on_notice = problem.A.options().on_notice;
  const double last = residuals.back();
  if (const double least = std::ranges::min(residuals); last > 2 * least) {
    return warn(on_notice,
                format_message("the residual has risen from {:.2g} to {:.2g}, so the solver may have diverged, or "
                               "its penalty is too strong; try fewer `subsets` or less smoothing",
                               least, last));
  }
  const bool has_stopped_by_itself = !problem.options.iterations && residuals.size() > 1;
  if (!has_stalled(residuals) && !has_stopped_by_itself) return;
  // A fit takes up some of the noise, which leaves the rest of it slightly correlated.
  constexpr double kShareOfNoise = 0.15;
  const double beyond_noise =
      shared_squared_residual(problem) / (norm_of_b * norm_of_b) - kShareOfNoise * last * last;
  if (beyond_noise <= kHighResidual * kHighResidual && last <= kHopelessResidual) return;
  warn(on_notice,
       format_message(
           "the residual stalls at {:.2g}, so the volume does not explain the scan; check `center_column`, "
           "the angles and the flats, and that the grid holds the object in fine enough voxels",
           last));
}

}  // namespace ctrecon::solvers
