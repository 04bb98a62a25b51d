#include "solvers/first_volume.hpp"

#include <cmath>

#include "base/notice.hpp"
#include "ctrecon/errors.hpp"
#include "ctrecon/fdk.hpp"

namespace ctrecon::solvers {
namespace {

/// Returns nothing if FDK cannot take these views.
std::optional<Fdk> smooth_fdk(const ProgressProjector& A, const ViewList& listed) {
  const Geometry& geometry = A.geometry();
  std::vector<View> views;
  for (const Index view : listed) views.push_back(geometry.views()[view]);
  try {
    // FDK's warnings concern faults that the solver goes on to remove.
    return Fdk(geometry.with_views(geometry.rows(), geometry.columns(), views), A.grid(),
               {.filter = Filter::hann,
                .mask = Mask::cylinder,
                .precision = A.options().precision,
                .devices = A.options().devices,
                .host_memory = A.options().host_memory,
                .on_progress = A.standstill(),
                .on_notice = drop_notice});
  } catch (const InputError&) {
    return std::nullopt;
  }
}

}  // namespace

void make_first_volume(const WeightedScan& scan, const ViewList& views, ArrayView x) {
  if (std::optional<Fdk> fdk = scan.has_plausible_samples ? smooth_fdk(scan.A, views) : std::nullopt) {
    std::optional<Vector> some_views;
    if (std::ssize(views) < scan.b.shape[0])
      gather(some_views.emplace(scan.projections(std::ssize(views))), scan.b, views);
    (*fdk)(some_views ? some_views->view() : scan.b, x);
    vectors::confine(x, scan.constraints);
    return;
  }
  constexpr Index kSteps = 20;
  ProgressProjector A = scan.A.uncounted();
  const WeightedScan uncounted{A, scan.b, scan.weights, scan.constraints, scan.places, false};
  RelaxedLalm lalm(uncounted, views, RelaxedLalm::default_subsets(std::ssize(views)));
  fill(x, 0);
  for (Index i = 0; i < kSteps; ++i) lalm.step(x, {});
}

HuberPenalty unit_penalty(const WeightedScan& scan, ConstArrayView first_volume) {
  // A lower threshold gains little more, and slows the convergence.
  constexpr double kThresholdOverAttenuation = 0.02;
  constexpr double kStrength = 1 / kThresholdOverAttenuation;
  const double mass = vectors::sum_of_magnitudes(first_volume);
  if (!(mass > 0)) return {};

  // The mean of A'w over the object is (A x) . w / sum x, and a sample of the views gives it well enough.
  const ViewList views = sampled_views(scan.b.shape[0], 31);
  Vector projections = scan.projections(std::ssize(views));
  scan.A.uncounted().forward(first_volume, projections, views);
  double sum = 0;
  for (Index i = 0; i < std::ssize(views); ++i) sum += dot(projections.slab(i), scan.weights.slab(views[i]));
  const double ray_weight =
      std::abs(sum) / mass * static_cast<double>(scan.b.shape[0]) / static_cast<double>(views.size());
  return {kStrength * ray_weight * std::cbrt(scan.A.grid().voxel_size().prod()),
          kThresholdOverAttenuation * dot(first_volume, first_volume) / mass};
}

}  // namespace ctrecon::solvers
