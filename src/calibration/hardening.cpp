#include "calibration/hardening.hpp"

#include <fmt/core.h>

#include <Eigen/Geometry>
#include <algorithm>
#include <cmath>
#include <optional>

#include "base/tasks.hpp"
#include "base/units.hpp"
#include "calibration/hardening_edges.hpp"
#include "calibration/hardening_profile.hpp"
#include "calibration/hardening_regions.hpp"
#include "ctrecon/errors.hpp"
#include "geometry/beam.hpp"
#include "geometry/trajectory.hpp"

namespace ctrecon {
namespace hardening {
namespace {

constexpr Index kMostColumns = 256;
constexpr Index kLeastColumns = 24;
constexpr Index kMostRows = 64;
/// The number is odd, so that in a full circle the opposite views fall between each other.
constexpr Index kMostViews = 301;
/// The band of rows holds about this many of the scan's pixels, unless the roll needs more.
constexpr double kPixelsToRead = 1 << 26;
/// Farther from the orbit's plane than this many degrees, FDK's own shading could pass for cupping.
constexpr double kWidestConeAngle = 4;
/// The band leaves room for a roll that the calibration finds to be larger by this many degrees.
constexpr double kSpareRoll = 2;

constexpr int kRounds = 4;
/// A correction must leave at most this share of the unevenness. Scatter and an uneven beam shade the air too, so
/// the second limit holds if the regions cover too little of the object itself, as they do with thin walls.
constexpr double kMostShareLeft = 0.8;
constexpr double kMostShareLeftInAir = 0.45;
constexpr double kLeastObjectCovered = 0.05;
/// It must also remove this much unevenness, and change the longest line integral by this share.
constexpr double kLeastShading = 0.0025;
constexpr double kLeastChange = 0.025;
/// Hidden steps leave more than these shares of the profile over depth that the curve removes, and of its slope.
/// Noise and rings mostly exceed only the second, and a slight gradient only the first.
constexpr double kMostProfileLeft = 0.25;
constexpr double kMostSlopeLeft = 0.4;
/// C2 is half the relative variance of the attenuation over the spectrum. Few beams exceed this value, so a curve
/// that does may leave only half of those shares.
constexpr double kStrongBend = 1;
/// A curve whose slope grows by more than this factor has more likely flattened the object's own steps.
constexpr double kSteepestSlope = 5;

/// Returns the row on which the ray that crosses the axis at a right angle falls. A parallel beam has no such row,
/// and gets its middle one.
double row_of_orbit_plane(const Geometry& geometry) {
  const View& view = geometry.views().front();
  const double middle = middle_of(geometry.rows());
  if (is_parallel(geometry.beam()) || view.row_step.z() == 0) return middle;
  return middle + (view.source.z() - view.detector_middle.z()) / view.row_step.z();
}

/// Returns the number of rows to read.
Index band_height(const Geometry& geometry, Index views) {
  const View& view = geometry.views().front();
  const auto columns = static_cast<double>(geometry.columns());
  double rows = kPixelsToRead / (static_cast<double>(views) * columns);
  if (!is_parallel(geometry.beam())) {
    const double distance = (view.detector_middle - view.source).norm();
    rows = std::min(rows, 2 * distance * std::tan(radians(kWidestConeAngle)) / view.row_step.norm());
  }
  const double rise = std::abs(view.column_step.z()) + view.column_step.norm() * radians(kSpareRoll);
  rows = std::max(rows, columns * rise / view.row_step.norm() + 4);
  return std::lround(std::min(rows, static_cast<double>(geometry.rows())));
}

/// Returns the unevenness of all slices together. `add` adds the sums of one.
template <class Add>
Unevenness pooled(const std::vector<Regions>& slices, Add add) {
  Unevenness sum;
  double voxels = 0;
  for (const Regions& regions : slices) {
    add(regions, sum);
    voxels += regions.object_voxels();
  }
  return {sum.covariance / voxels, sum.means / voxels};
}

/// A curve, and the regions that it was fitted to.
struct Trial {
  Curve curve = identity_curve();
  std::vector<Regions> regions;
};

/// Finds the regions and the curve in turns, because strong cupping hides faint edges and passes for others.
Trial fit_in_rounds(const PowerSlices& powers, const StopToken& stop) {
  const Index count = std::ssize(powers.slices);
  Trial trial{.regions = std::vector<Regions>(count)};
  for (int round = 0; round < kRounds; ++round) {
    run_tasks(count, count, stop.as_progress_callback(),
              [&](Index i) { trial.regions[i] = Regions(powers.slices[i], trial.curve); });
    const Curve last = trial.curve;
    const auto add = [&](const Regions& regions, Unevenness& sum) {
      round == 0 ? regions.add_to(sum) : regions.add_robustly_to(sum, last);
    };
    trial.curve = flattest_curve(pooled(trial.regions, add), powers.longest);
  }
  return trial;
}

/// Returns whether the slices are flatter without the curve than with it, once the density may vary smoothly. A
/// gradient has another profile than cupping, and leaves the air flat.
bool is_rather_a_gradient(const Trial& trial, double longest) {
  const Unevenness left =
      pooled(trial.regions, [](const Regions& regions, Unevenness& sum) { regions.add_with_gradients_to(sum); });
  // Even the right curve raises the noise of the longest rays by its slope over its mean slope, and that of the
  // whole slice by about half as much.
  const double noise_gain = (1 + slope_at(trial.curve, longest) * longest / value_at(trial.curve, longest)) / 2;
  return left.of(trial.curve) > noise_gain * left.of(identity_curve());
}

/// Returns whether nested layers, whose edges the noise hides, could have caused the shading.
bool may_be_layers(const Trial& trial, const PowerSlices& powers) {
  // Layers leave no streaks in the air.
  const Unevenness air =
      pooled(trial.regions, [](const Regions& regions, Unevenness& sum) { regions.add_air_to(sum); });
  if (air.of(trial.curve) < kMostShareLeft * air.of(identity_curve())) return false;
  ProfileChange change;
  for (const PowerSlice& slice : powers.slices) change.add(slice, trial.curve);
  const double leeway = trial.curve[1] > kStrongBend ? 0.5 : 1;
  return std::sqrt(change.left.values) > leeway * kMostProfileLeft * std::sqrt(change.removed.values) &&
         std::sqrt(change.left.slopes) > leeway * kMostSlopeLeft * std::sqrt(change.removed.slopes);
}

/// Returns whether the curve is not too steep, and also rises over the negative values of noise in air.
bool is_plausible(const Curve& curve, const PowerSlices& powers) {
  // Noise reaches lower in single pixels than in the bins of the copy.
  const double lowest = std::min(2 * powers.shortest, -0.1 * powers.longest);
  return slope_at(curve, powers.longest) <= kSteepestSlope && slope_at(curve, lowest) > 0;
}

HardeningFit declined(std::string reason) { return {{}, std::move(reason)}; }

HardeningFit judge(const Trial& trial, const PowerSlices& powers) {
  const Curve& curve = trial.curve;
  const Unevenness unevenness =
      pooled(trial.regions, [](const Regions& regions, Unevenness& sum) { regions.add_to(sum); });
  const double before = unevenness.of(identity_curve());
  const double after = unevenness.of(curve);
  if (!(before > 0)) return declined("the slices have no uniform region in which to measure cupping");
  if (!(before * before - after * after > kLeastShading * kLeastShading) ||
      value_at(curve, powers.longest) < (1 + kLeastChange) * powers.longest)
    return declined("the slices show no cupping");
  const bool covers_object = std::ranges::any_of(
      trial.regions, [](const Regions& regions) { return regions.share_of_object() > kLeastObjectCovered; });
  if (!covers_object && after > kMostShareLeftInAir * before)
    return declined(
        "the slices sampled near the orbit's plane cut no thick uniform part, and show no clear streaks");
  if (after > kMostShareLeft * before) {
    return declined(fmt::format("the best polynomial lowers the slices' unevenness only from {:.1f}% to {:.1f}%",
                                100 * before, 100 * after));
  }
  if (!is_plausible(curve, powers))
    return declined("the slices' shading is too strong to come from beam hardening");
  if (is_rather_a_gradient(trial, powers.longest))
    return declined("a gradient in the object's density explains the slices' shading better than cupping does");
  if (covers_object && may_be_layers(trial, powers))
    return declined("the shading does not follow the profile of cupping, so it may come from layers in the object");
  return {rounded_factors(curve),
          fmt::format("the slices' unevenness falls from {:.1f}% to {:.1f}%", 100 * before, 100 * after)};
}

/// Returns whether the scan is one circle about z, and some rows of a flat and nearly upright detector lie near the
/// orbit's plane. The slices of the estimate need that.
bool is_upright_circle(const Geometry& geometry) {
  constexpr double kMostRoll = 10;
  const Trajectory trajectory(geometry);
  if (trajectory.travels() || !trajectory.to_axis_frame.matrix().isIdentity() || geometry.detector_radius() > 0 ||
      is_laminography(geometry) || largest_skew(geometry) > kMostRoll)
    return false;
  const double from_middle = std::abs(row_of_orbit_plane(geometry) - middle_of(geometry.rows()));
  return largest_detector_tilt(geometry) <= kWidestConeAngle ||
         (!is_parallel(geometry.beam()) && from_middle <= static_cast<double>(geometry.rows()) / 2);
}

HardeningFit estimate(const ReducedScan& copy, const StopToken& stop) {
  constexpr const char* kNeedsCircle =
      "the estimate needs one circle of 180 degrees or more about z, and a flat detector that faces it";
  PowerSlices powers;
  try {
    if (!is_upright_circle(copy.geometry)) return declined(kNeedsCircle);
    powers = reconstruct_powers(copy, stop);
  } catch (const InputError&) {
    return declined(kNeedsCircle);
  }
  if (powers.slices.empty()) {
    return declined(powers.is_truncated ? "the object overfills the detector, which shades a slice as cupping does"
                                        : "the slices near the orbit's plane hold no object thick enough to tell");
  }
  if (powers.slices.front().seen.rows() < kLeastColumns)
    return declined("the field of view has too few columns to show cupping");
  const Index count = std::ssize(powers.slices);
  run_tasks(count, count, stop.as_progress_callback(),
            [&](Index i) { prepare_slice(powers.slices[i], powers.noise, copy.geometry.shape()[0]); });
  Trial trial = fit_in_rounds(powers, stop);
  // Hardening fills the air between the parts of one material, so the corrected slices tell materials apart best.
  const Curve curve = is_plausible(trial.curve, powers) ? trial.curve : identity_curve();
  // Metal at one height leaves the other slices to tell of the main material.
  std::erase_if(powers.slices, [&](const PowerSlice& slice) { return has_dense_parts(slice.corrected_by(curve)); });
  if (2 * std::ssize(powers.slices) <= count)
    return declined("the object has parts several times denser than the rest, and no one polynomial fits both");
  if (std::ssize(powers.slices) < count) trial = fit_in_rounds(powers, stop);
  return judge(trial, powers);
}

Reduction choose_reduction(const Geometry& geometry) {
  Reduction reduction{.views = spread_views(geometry.shape()[0], kMostViews),
                      .rows = {},
                      .bin_columns = ceil_div(geometry.columns(), kMostColumns)};
  const Index rows = band_height(geometry, std::ssize(reduction.views));
  reduction.bin_rows = std::min(std::max(reduction.bin_columns, ceil_div(rows, kMostRows)), rows);
  const Index whole_bins = rows / reduction.bin_rows * reduction.bin_rows;
  const double first = row_of_orbit_plane(geometry) - middle_of(whole_bins);
  const Index begin = std::lround(std::clamp(first, 0.0, static_cast<double>(geometry.rows() - whole_bins)));
  reduction.rows = {begin, begin + whole_bins};
  return reduction;
}

}  // namespace
}  // namespace hardening

Reduction reduction_for_hardening(const Geometry& geometry) { return hardening::choose_reduction(geometry); }

HardeningFit find_beam_hardening(const ReducedScan& copy, const StopToken& stop) {
  return hardening::estimate(copy, stop);
}

}  // namespace ctrecon
