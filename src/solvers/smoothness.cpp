#include "solvers/smoothness.hpp"

#include <fmt/core.h>

#include <cmath>

#include "base/notice.hpp"
#include "geometry/regions.hpp"
#include "solvers/first_volume.hpp"

namespace ctrecon::solvers {
namespace {

/// With clean data or few views, the views set aside ask for far too little smoothness.
constexpr double kLeastSmoothness = 0.044;

/// Returns the weighted misfit of the views that are set aside.
double misfit_of(const WeightedScan& scan, const ViewList& views, ConstArrayView x) {
  Vector weighted = scan.projections(std::ssize(views));
  Vector plain = scan.projections(std::ssize(views));
  scan.misfit(x, views, weighted, plain);
  return dot(weighted, plain);
}

/// `x` is overwritten.
double cross_validate(const WeightedScan& scan, const HuberPenalty& unit, ArrayView x) {
  constexpr double kFirstTried = 1.0 / 64;
  constexpr double kFactor = 4;
  constexpr int kMostTries = 6;
  constexpr Index kStepsPerTry = 40;
  // The best prediction comes with a little less smoothness than the best volume.
  constexpr double kBeyondTheBest = 1.4;

  // With fewer views than this, the others say nothing about one that is set aside.
  constexpr Index kLeastViews = 6;
  const ViewList views = scan.weighted_views();
  if (std::ssize(views) < kLeastViews) return kLeastSmoothness;
  ViewList solved;
  ViewList set_aside;
  for (std::size_t i = 0; i < views.size(); ++i) (i % 8 == 4 ? set_aside : solved).push_back(views[i]);
  const double share = static_cast<double>(solved.size()) / static_cast<double>(views.size());

  make_first_volume(scan, solved, x);
  RelaxedLalm lalm(scan, solved, RelaxedLalm::default_subsets(std::ssize(solved)));
  std::vector<double> log_misfits;
  for (int i = 0; i < kMostTries; ++i) {
    lalm.restart();
    for (Index step = 0; step < kStepsPerTry; ++step)
      lalm.step(x, {share * kFirstTried * std::pow(kFactor, i) * unit.strength, unit.threshold});
    log_misfits.push_back(std::log(misfit_of(scan, set_aside, x)));
    if (i == 0 || log_misfits[i] < log_misfits[i - 1]) continue;
    if (i == 1 || !std::isfinite(log_misfits[i])) return kLeastSmoothness;
    // This is the lowest point of the parabola through the last three tries.
    const double fall = log_misfits[i - 2] - log_misfits[i - 1];
    const double rise = log_misfits[i] - log_misfits[i - 1];
    const double best = i - 1 + (fall - rise) / (2 * (fall + rise));
    return std::max(kBeyondTheBest * kFirstTried * std::pow(kFactor, best), kLeastSmoothness);
  }
  return kFirstTried * std::pow(kFactor, kMostTries - 1);
}

/// Some rows or views of a scan, and all slices that their rays meet.
struct Probe {
  Box pixels;
  Box voxels;
};

/// Returns the mean line integral in a few views of a box of the scan, as a measure of how much object it shows.
double mean_magnitude(const WeightedScan& scan, const Box& pixels) {
  const ViewList views = sampled_views(pixels.z.size(), 3);
  Array band({1, pixels.y.size(), pixels.x.size()});
  double sum = 0;
  for (const Index view : views) {
    vectors::copy_box(band, scan.b, {pixels.x, pixels.y, {pixels.z.begin + view, pixels.z.begin + view + 1}});
    sum += std::accumulate(band.data(), band.data() + band.size(), 0.0);
  }
  return std::abs(sum) / static_cast<double>(band.size() * std::ssize(views));
}

/// Returns the boxes among which the probe is chosen: bands of rows or, in a helix, runs of views.
std::vector<Box> candidates_for_a_probe(const Geometry& geometry, const Grid& grid) {
  constexpr Index kCandidates = 15;
  constexpr Index kLeastRows = 12;
  constexpr Index kEnoughSamples = Index{1} << 19;
  const Box scan = whole(geometry.shape());
  const Index middle = scan.z.size() / 2;
  const Index in_all_views = voxels_met(geometry, scan, grid).z.size();
  const Index in_one_view = voxels_met(geometry, {scan.x, scan.y, {middle, middle + 1}}, grid).z.size();
  const bool travels = in_one_view > 0 && 2 * in_one_view < in_all_views;
  // A run of views in which the source rises by the height that one view sees holds all rays through its middle.
  Range Box::*const axis = travels ? &Box::z : &Box::y;
  const Index all = (scan.*axis).size();
  const Index length = std::min(travels ? ceil_div(all * in_one_view, in_all_views - in_one_view)
                                        : std::max(kLeastRows, ceil_div(kEnoughSamples, scan.count() / all)),
                                all);
  std::vector<Box> boxes;
  for (const Index first : sampled_views(all - length + 1, kCandidates))
    boxes.emplace_back(scan).*axis = {first, first + length};
  return boxes;
}

/// Returns the thinnest slab that shows a good part of the object, or nothing if it would save little.
std::optional<Probe> probe_for(const WeightedScan& scan) {
  const Geometry& geometry = scan.A.geometry();
  const Grid& grid = scan.A.grid();
  const Box volume = whole(grid.shape());
  const std::vector<Box> candidates = candidates_for_a_probe(geometry, grid);
  if (3 * candidates.front().count() > scan.b.size()) return std::nullopt;
  std::vector<double> shown(candidates.size());
  std::ranges::transform(candidates, shown.begin(),
                         [&](const Box& pixels) { return mean_magnitude(scan, pixels); });
  std::optional<Probe> best;
  for (std::size_t i = 0; i < candidates.size(); ++i) {
    if (shown[i] < std::ranges::max(shown) / 2) continue;
    const Box voxels{volume.x, volume.y, voxels_met(geometry, candidates[i], grid).z};
    if (!voxels.empty() && (!best || voxels.count() < best->voxels.count())) best = {candidates[i], voxels};
  }
  return best && 2 * best->voxels.count() <= volume.count() ? best : std::nullopt;
}

double cross_validate_on(const Probe& probe, const WeightedScan& scan, const HuberPenalty& unit) {
  ProjectorOptions options = scan.A.options();
  options.on_notice = drop_notice;
  Projector projector(part_of(scan.A.grid(), probe.voxels), part_of(scan.A.geometry(), probe.pixels), options);
  ProgressProjector A = scan.A.uncounted(projector);
  const auto copy_of = [](ConstArrayView array, const Box& box, const Place& place) {
    Vector copy(shape_of(box), place);
    vectors::copy_box(copy, array, box);
    return copy;
  };
  const Vector b = copy_of(scan.b, probe.pixels, scan.places.scans);
  const Vector weights = copy_of(scan.weights, probe.pixels, scan.places.scans);
  WeightedScan slab{A, b, weights, scan.constraints, scan.places, scan.has_plausible_samples};
  std::optional<Vector> support;
  if (const auto& all = scan.constraints.support)
    slab.constraints.support = support.emplace(copy_of(*all, probe.voxels, scan.places.volumes));
  Vector x = slab.volume();
  return cross_validate(slab, unit, x);
}

}  // namespace

ChosenSmoothness choose_smoothness(const WeightedScan& scan, const HuberPenalty& unit, ArrayView scratch) {
  if (unit.strength == 0) return {kLeastSmoothness, false};
  const std::optional<Probe> probe = probe_for(scan);
  ProgressProjector A = scan.A.uncounted();
  const double found =
      probe ? cross_validate_on(*probe, scan, unit)
            : cross_validate({A, scan.b, scan.weights, scan.constraints, scan.places, scan.has_plausible_samples},
                             unit, scratch);
  const double scale = std::pow(10, 2 - std::floor(std::log10(found)));
  return {std::round(found * scale) / scale, !probe};
}

}  // namespace ctrecon::solvers
