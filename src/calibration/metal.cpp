#include "calibration/metal.hpp"

#include <fmt/core.h>

#include <cmath>

#include "base/number_text.hpp"
#include "base/tasks.hpp"
#include "calibration/metal_reconstruction.hpp"
#include "calibration/metal_segments.hpp"
#include "corrections/stages/host_stages.hpp"
#include "geometry/trajectory.hpp"

namespace ctrecon {
namespace {

/// The first factor is the least by which metal attenuates more than the main material. Below the second factor,
/// the dense parts could also be bone or stone, so they count as metal only if their correction removes streaks.
constexpr double kLeastMetalContrast = 2.5;
constexpr double kCertainMetalContrast = 6;

/// A main material that is lighter than the metal by more than this factor is haze, or a fault of the flats.
constexpr double kMostMetalContrast = 150;
/// Streaks count if their RMS value near the metal is at least this share of the main material's attenuation.
constexpr double kLeastStreaks = 0.015;

/// The weight of each neighbour in the smoothing before a prior is segmented. More would blur the edges of voids,
/// which then draw streaks.
constexpr float kPriorSmoothing = 0.1F;

/// Computes the line integrals that a reduced copy would have without the metal.
void remove_metal(const MetalModel& model, const ReducedScan& copy, const StopToken& stop, Array& corrected) {
  const Shape& shape = copy.line_integrals.shape();
  const StageList stages(SampleType::float32, {}, {metal_stage(model, copy.geometry, MetalReturn::in_voxels)},
                         shape);
  const Box all = whole(shape);
  const Shape frame{1, shape[1], shape[2]};
  run_tasks(shape[0], host_threads(), stop.as_progress_callback(), [&](Index view) {
    std::vector<Index> bad_samples(stages.sizes(frame).counts);
    HostStages(stages, frame, bad_samples.data())
        .compute({copy.line_integrals.data(), all}, corrected.data(), all, {all.x, all.y, {view, view + 1}});
  });
}

/// Says how much of a scan lies beside the metal's trace.
class TraceCoverage {
 public:
  /// The trace consists of the pixels in which the two arrays differ.
  TraceCoverage(const Array& measured, const Array& interpolated) {
    const Eigen::Array4d sums = sum_over_voxels(
        whole(measured.shape()), Eigen::Array4d(0, 0, 0, 0), [&](Eigen::Array4d& sum, Index x, Index y, Index z) {
          const float value = measured(z, y, x);
          const float is_beside = value == interpolated(z, y, x) ? 1 : 0;
          sum += Eigen::Array4d(is_beside, is_beside * value, value, interpolated(z, y, x));
        });
    share_ = 1 - sums[0] / static_cast<double>(measured.size());
    attenuation_beside_ = sums[2] > 0 ? sums[1] / sums[2] : 0;
    has_material_beside_ = attenuation_beside_ > 0.02 && sums[1] > 0.15 * sums[3];
  }

  /// Returns the share of all rays that lie in the trace.
  double share() const { return share_; }
  /// Returns the share of the sum of all line integrals that lies beside the trace.
  double attenuation_beside() const { return attenuation_beside_; }
  /// Returns whether the rays beside the trace meet enough material, compared with the whole object and with the
  /// part of it that is no metal. They do not if the object is all metal, or if the metal encloses the rest.
  bool has_material_beside() const { return has_material_beside_; }

 private:
  double share_;
  double attenuation_beside_;
  bool has_material_beside_;
};

/// The steps of the estimate for one threshold.
class MetalEstimate {
 public:
  /// `volume` must hold `first` after smooth_volume(), and then serves as working memory.
  MetalEstimate(const ReducedScan& copy, CoarseReconstruction& reconstruct, const Array& first, Array& volume,
                double threshold, Index spare_bytes)
      : copy_(copy),
        reconstruct_(reconstruct),
        first_(first),
        volume_(volume),
        threshold_(threshold),
        segments_(first, volume, threshold, spare_bytes),
        model_{reconstruct.grid()},
        corrected_(copy.line_integrals.shape()) {
    if (voxels() > 0) segments_.set_distance(model_);
  }

  Index voxels() const { return segments_.voxels(); }
  double threshold() const { return threshold_; }
  double bulk() const { return model_.bulk; }

  /// Interpolates across the trace, by way of the prior if there is one yet.
  void interpolate(const StopToken& stop) { remove_metal(model_, copy_, stop, corrected_); }
  /// Describes the trace of the last interpolation.
  TraceCoverage coverage() const { return {copy_.line_integrals, corrected_}; }

  /// Reconstructs the interpolated copy, and segments it into a new prior.
  MaterialLevels update_prior() {
    reconstruct_(corrected_, volume_);
    smooth_volume(volume_, kPriorSmoothing);
    model_.bulk = std::max(bulk_attenuation(volume_, threshold_), threshold_ / 200);
    MaterialLevels levels(volume_, model_.bulk, threshold_);
    segments_.set_prior(volume_, levels, model_);
    return levels;
  }

  /// Returns the RMS value of the streaks that the last interpolation removed from the material near the metal, as
  /// a share of the main material's attenuation. Smoothing keeps noise and aliasing from counting.
  double removed_streaks(const MaterialLevels& levels) const {
    const Box box = widened(segments_.box(), 10, whole(first_.shape()));
    Array before = cropped(first_, box);
    Array after = cropped(volume_, box);
    smooth_volume(before, kPriorSmoothing);
    for (Array* volume : {&before, &before, &after, &after}) smooth_volume(*volume);
    // The prior sharpens the material's edges, which would pass for the removal of streaks.
    const auto is_uniform_around = [&](Index x, Index y, Index z, float level) {
      const Box around = widened({{x, x + 1}, {y, y + 1}, {z, z + 1}}, 2, box);
      for (int corner = 0; corner < 8; ++corner) {
        const auto end = [&](Range range, int bit) { return (corner & bit) != 0 ? range.end - 1 : range.begin; };
        if (levels.flattened(after.data()[box.offset(end(around.x, 1), end(around.y, 2), end(around.z, 4))]) !=
            level)
          return false;
      }
      return true;
    };
    const Eigen::Array2d sums =
        sum_over_voxels(box, Eigen::Array2d(0, 0), [&](Eigen::Array2d& sum, Index x, Index y, Index z) {
          const float value = after.data()[box.offset(x, y, z)];
          const float level = levels.flattened(value);
          if (level == 0 || !segments_.is_clear(x, y, z) || !is_uniform_around(x, y, z, level)) return;
          const float old_error = before.data()[box.offset(x, y, z)] - level;
          sum += Eigen::Array2d(old_error * old_error - (value - level) * (value - level), 1);
        });
    return std::sqrt(std::max(sums[0], 0.0) / std::max(sums[1], 1.0)) / model_.bulk;
  }

  /// Replaces the prior of the linear interpolation, in which that interpolation has left streaks and has made
  /// voids near the metal shallower. Each round mends some of that, and a small circular scan has time for two.
  MaterialLevels refine_prior(const StopToken& stop) {
    const double updates = static_cast<double>(first_.size()) * static_cast<double>(copy_.geometry.views().size());
    if (updates < kMostMetalUpdates / 4 && !Trajectory(copy_.geometry).travels()) {
      interpolate(stop);
      update_prior();
    }
    interpolate(stop);
    return update_prior();
  }

  MetalModel finish(const MaterialLevels& levels) {
    segments_.set_metal(volume_, levels, model_);
    model_.bin = copy_.reduction.bin_columns;
    return model_;
  }

 private:
  const ReducedScan& copy_;
  CoarseReconstruction& reconstruct_;
  const Array& first_;
  Array& volume_;
  double threshold_;
  MetalSegments segments_;
  MetalModel model_;
  Array corrected_;
};

constexpr const char* kNothingDense = "nothing is much denser than the main material";
constexpr const char* kMostlyDense = "the densest material makes up most of the object, or encloses it";

/// The attenuations in the first volume, in 1/mm.
struct FirstLevels {
  double peak;
  /// The main material's attenuation. Streaks around the metal make it too high.
  double bulk;
};

/// Runs the estimate. If `is_automatic`, it gives up at any sign that the dense parts are not metal.
MetalFit fit_metal(MetalEstimate& estimate, const FirstLevels& first, bool is_automatic, const StopToken& stop) {
  const auto no_metal = [&](std::string reason) {
    return MetalFit{nullptr, estimate.threshold(), std::move(reason)};
  };
  if (estimate.voxels() == 0)
    return no_metal(fmt::format("nothing is that dense, as the densest part has about {:.3g}/mm", first.peak));
  estimate.interpolate(stop);
  const TraceCoverage trace = estimate.coverage();
  // This is roughly the volume of the lighter material over that of the dense one. It is low for a nut in its
  // shell, and for a part in a light holder.
  const auto lighter_volume = [&](double bulk) { return trace.attenuation_beside() * first.peak / bulk; };
  if (!trace.has_material_beside() && (is_automatic || trace.share() > 0.5)) return no_metal(kMostlyDense);
  if (is_automatic && lighter_volume(first.bulk) < 0.4) return no_metal(kMostlyDense);

  estimate.update_prior();
  const MaterialLevels levels = estimate.refine_prior(stop);
  const double contrast = first.peak / estimate.bulk();
  if (is_automatic && (contrast > kMostMetalContrast || lighter_volume(estimate.bulk()) < 1))
    return no_metal(kMostlyDense);
  if (is_automatic && contrast < kLeastMetalContrast) return no_metal(kNothingDense);
  if (is_automatic && contrast < kCertainMetalContrast && estimate.removed_streaks(levels) < kLeastStreaks)
    return no_metal(fmt::format("the densest parts, at {:.2g} times the main material, cast no streaks", contrast));
  return {std::make_shared<const MetalModel>(estimate.finish(levels)), estimate.threshold(),
          fmt::format("metal of up to {:.3g}/mm shades {:.3g}% of the rays", first.peak, 100 * trace.share())};
}

}  // namespace

MetalFit find_metal(const ReducedScan& copy, std::optional<double> threshold, const StopToken& stop,
                    Index spare_bytes) {
  CoarseReconstruction reconstruct(copy.geometry, stop);
  Array first(reconstruct.grid().shape());
  reconstruct(copy.line_integrals, first);
  Array volume = first;
  smooth_volume(volume);
  const double peak = peak_attenuation(volume);
  const double bulk = peak > 0 ? bulk_attenuation(volume, peak / 2) : 0;
  const bool is_automatic = !threshold;
  if (is_automatic) {
    if (!(bulk > 0 && peak > kLeastMetalContrast * bulk)) return {nullptr, 0, kNothingDense};
    // The geometric mean lies well above the main material, and the fifth of the peak above the metal's streaks.
    // The threshold is rounded as it is printed.
    threshold = to_number(fmt::format("{:.3g}", std::max(std::sqrt(peak * bulk), peak / 5)));
  }
  MetalEstimate estimate(copy, reconstruct, first, volume, threshold.value(), spare_bytes);
  return fit_metal(estimate, {peak, bulk}, is_automatic, stop);
}

Index metal_host_bytes(const Geometry& reduced) {
  const Shape grid = grid_for_metal(reduced).shape();
  // There are two volumes and the interpolated copy. While a prior is made, there are four tables of its size.
  return (2 * whole(grid).count() + whole(reduced.shape()).count()) * kFloatBytes +
         4 * largest_prior_box(grid).count() + CoarseReconstruction::host_bytes(reduced);
}

}  // namespace ctrecon
