// The search reconstructs a model from a subset of the views, projects it, and moves each view onto its projection.
// It repeats that on ever finer copies. The views outside the subset are then matched against the finished models,
// a batch at a time, so that they cost one projection each and the memory does not grow with their number.

#include "calibration/motion_search.hpp"

#include <cmath>
#include <utility>

#include "base/tasks.hpp"
#include "base/units.hpp"
#include "calibration/motion_copies.hpp"
#include "geometry/orbits.hpp"
#include "geometry/trajectory.hpp"
#include "scan/resolve_scan.hpp"

namespace ctrecon {
namespace {

/// A level takes as many rounds as fit into this many voxel updates, within the two limits.
constexpr double kUpdatesPerLevel = 2e9;
constexpr double kLeastRounds = 2;
constexpr double kMostRounds = 10;
/// The rounds end when they move the views by less than this part of a pixel. The first placing needs only be
/// rough.
constexpr double kSettledChange = 0.003;
constexpr double kRoughChange = 0.1;
constexpr Index kLeastRowsToShift = 8;
constexpr Index kLeastRowsToRoll = 12;

/// Returns the position in `candidates` of the view that shows the object most as `view` does, other than that view
/// itself.
Index most_alike_view(const Geometry& geometry, Index view, const std::vector<Index>& candidates) {
  const View& own = geometry.views()[view];
  const auto distance = [&](Index index) {
    const View& other = geometry.views()[index];
    if (index == view) return HUGE_VAL;
    // A turn moves a detail at half the radius by a quarter of the columns for each radian.
    const double across =
        static_cast<double>(geometry.columns()) / 4 * (own.column_step - other.column_step).norm();
    const double along = 2 * (own.detector_middle.z() - other.detector_middle.z());
    return across * across + along * along;
  };
  return std::ranges::min_element(candidates, {}, distance) - candidates.begin();
}

Eigen::Array2d bins_of(const Reduction& reduction) {
  return {static_cast<double>(reduction.bin_columns), static_cast<double>(reduction.bin_rows)};
}

/// One resolution of the search.
struct MotionLevel {
  Reduction reduction;
  MotionModel model;
  ViewMatcher matcher;
  int rounds;
  MotionFreedom freedom{};
  /// The step that each view of the subset takes although it is in place, in this level's pixels and in radians.
  Eigen::Array2Xd bias{};
  double roll_bias = 0;
};

class MotionSearch {
 public:
  MotionSearch(const ScanContents& scan, const CorrectedSource& frames, KnownAxis known, const StopToken& stop)
      : scan_(scan),
        stop_(stop),
        to_axis_frame_(ScanAxis(scan.geometry.value()).to_axis_frame()),
        geometry_(moved(scan.geometry.value(), to_axis_frame_)),
        copies_(geometry_, frames, stop),
        subset_(copies_.subset()),
        center_is_known_(known.center_column),
        // In an arc, the model takes up nearly all of a roll. On other orbits, its own errors pass for one.
        may_roll_(!known.roll && scan.orbit && is_plain_circle(*scan.orbit) && std::abs(scan.orbit->roll) < 10 &&
                  !copies_.is_short()),
        fit_{Eigen::Array2Xd::Zero(2, geometry_.shape()[0]), Eigen::Array2Xd::Zero(2, geometry_.shape()[0])} {}

  MotionFit run() {
    fit_.is_truncated = copies_.is_truncated();
    fit_.travels = helix_travel(geometry_) > 0;
    std::vector<Array> pyramid = copies_.read(subset_);
    levels_.reserve(pyramid.size());
    bool is_placed = false;
    for (std::size_t i = 0; i < pyramid.size(); ++i) {
      MotionLevel& level = levels_.emplace_back(level_of(copies_.levels()[i]));
      level.freedom = fit_.freedom = freedom_on(level, pyramid[i]);
      if (!level.freedom.shifts.any()) continue;
      // The bias of a model can only be measured once its views are about in place.
      if (!std::exchange(is_placed, true)) settle(level, pyramid[i], /*measures_bias=*/false);
      settle(level, pyramid[i], /*measures_bias=*/true);
    }
    pyramid.clear();
    if (!fit_.freedom.shifts.any()) return fit_;
    place_other_views();
    remove_translation(geometry_, fit_.shifts);
    if (!center_is_known_) separate_center(geometry_, fit_.shifts);
    fit_.shifts.colwise() *= fit_.freedom.shifts;
    return fit_;
  }

 private:
  MotionLevel level_of(const Reduction& reduction) const {
    const Geometry reduced = reduction.geometry(geometry_);
    const MotionGrid layout(reduced, copies_.is_truncated());
    const View& view = reduced.views().front();
    Eigen::Array2d pivot = Eigen::Array2d::Zero();
    if (scan_.orbit) pivot << scan_.orbit->center_column.value(), scan_.orbit->center_row.value();
    const double rounds = kUpdatesPerLevel / (layout.voxels_per_view() * static_cast<double>(subset_.size()));
    return {reduction,
            MotionModel(layout, stop_),
            ViewMatcher(reduced.rows(), reduced.columns(), (pivot + 0.5) / bins_of(reduction) - 0.5,
                        view.row_step.norm() / view.column_step.norm(), copies_.is_truncated()),
            static_cast<int>(std::clamp(rounds, kLeastRounds, kMostRounds)),
            {},
            Eigen::Array2Xd::Zero(2, std::ssize(subset_))};
  }

  /// A direction is free if neighbouring views share gradients along it, on this level or on a coarser one. The
  /// gradients must stand out from the noise, and must not just come from the slanted edges of the other direction.
  MotionFreedom freedom_on(const MotionLevel& level, const Array& views) const {
    const std::vector<Index> samples = spread_views(std::ssize(subset_), 32);
    Eigen::Array2Xd shared(2, samples.size());
    Eigen::Array2Xd all(2, samples.size());
    run_tasks(std::ssize(samples), host_threads(), {}, [&](Index i) {
      const float* const own = views.slab(samples[i]).data;
      const float* const next = views.slab(most_alike_view(geometry_, subset_[samples[i]], subset_)).data;
      const Eigen::Matrix2d sums = level.matcher.shared_gradients(own, next);
      all.col(i) = level.matcher.shared_gradients(own, own).diagonal();
      shared.col(i) = sums.diagonal().array() - sums(0, 1) * sums(0, 1) / (all.col(i).reverse() + 1e-100);
    });
    const Eigen::Array2d signal = shared.rowwise().sum();
    const Eigen::Array2d total = all.rowwise().sum();
    Eigen::Array2d free = (signal > 0.1 * total && signal > 0.003 * total.reverse()).cast<double>();
    // Between sparse views, details move too far across the axis to be shared. Their gradients along it remain.
    if (signal[1] > 0.3 * total[1] && total[0] > 0.8 * total[1]) free[0] = 1;
    if (views.shape()[1] < kLeastRowsToShift) free[1] = 0;
    free = free.max(fit_.freedom.shifts);
    return {free, may_roll_ && free[0] > 0 && views.shape()[1] >= kLeastRowsToRoll};
  }

  /// Returns the geometry of some views on a level, with the shifts and the roll that have been found so far.
  Geometry geometry_of(const MotionLevel& level, const std::vector<Index>& views) const {
    Reduction reduction = level.reduction;
    reduction.views = views;
    const Geometry in_world = with_shifts_and_roll(scan_, fit_.shifts, degrees(fit_.roll)).geometry.value();
    return moved(reduction.geometry(in_world), to_axis_frame_);
  }

  MotionStep step_between(const MotionLevel& level, const Array& measured, const Array& modelled,
                          const MotionFreedom& freedom) const {
    std::vector<ViewMatch> matches(measured.shape()[0]);
    run_tasks(std::ssize(matches), copies_.matching_threads(), stop_.as_progress_callback(), [&](Index view) {
      matches[view] = level.matcher.match(measured.slab(view).data, modelled.slab(view).data);
    });
    return {matches, freedom};
  }

  /// FDK is not exact, least of all for a short scan or a half fan, so even views that are in place take a step.
  /// The model's own projections are in place by construction, and one round on them measures that step.
  void measure_bias(MotionLevel& level, const Geometry& geometry, const Array& projected) {
    Array again(projected.shape());
    level.model.reconstruct(geometry, projected);
    level.model.project(geometry, again);
    const MotionStep step = step_between(level, projected, again, level.freedom);
    level.bias = step.shifts;
    level.roll_bias = step.roll;
    fit_.model_bias = step.shifts.square().rowwise().mean().sqrt() * bins_of(level.reduction);
  }

  /// Repeats the matching of the subset on one level. It leaves the model of the last round in the level.
  void settle(MotionLevel& level, const Array& measured, bool measures_bias) {
    const Eigen::Array2d bins = fit_.resolution = bins_of(level.reduction);
    const Index count = std::ssize(subset_);
    // With this factor, the roll weighs as much as shifts that move the pixels equally far.
    const double per_roll = static_cast<double>(measured.shape()[2]) / 4 * std::sqrt(static_cast<double>(count));
    const auto joined = [&](const Eigen::Array2Xd& shifts, double roll) {
      Eigen::VectorXd values(shifts.size() + 1);
      values << Eigen::VectorXd::Map(shifts.data(), shifts.size()), roll * per_roll;
      return values;
    };
    Eigen::Array2Xd shifts(2, count);
    for (Index i = 0; i < count; ++i) shifts.col(i) = fit_.shifts.col(subset_[i]) / bins;
    Array projected(measured.shape());
    AndersonMixing mixing;
    for (int round = 0; round < level.rounds; ++round) {
      const Geometry geometry = geometry_of(level, subset_);
      level.model.reconstruct(geometry, measured);
      level.model.project(geometry, projected);
      MotionStep step = step_between(level, measured, projected, level.freedom);
      if (measures_bias && round == 0) measure_bias(level, geometry, projected);
      step.shifts -= level.bias;
      remove_translation(geometry, step.shifts);
      step.shifts.colwise() *= level.freedom.shifts;

      const Eigen::VectorXd before = joined(shifts, fit_.roll);
      const Eigen::VectorXd after = mixing.next(before, joined(step.shifts, step.roll - level.roll_bias));
      shifts = Eigen::Array2Xd::Map(after.data(), 2, count);
      for (Index i = 0; i < count; ++i) {
        fit_.shifts.col(subset_[i]) = shifts.col(i) * bins;
        fit_.standard_errors.col(subset_[i]) = step.standard_errors.col(i) * bins;
      }
      fit_.roll = after[shifts.size()] / per_roll;
      fit_.roll_error = step.roll_error;
      fit_.mismatch = std::min(fit_.mismatch, step.mismatch);
      const double change = (after - before).norm() / std::sqrt(static_cast<double>(count));
      if (measures_bias ? round > 1 && change < kSettledChange : change < kRoughChange) break;
    }
  }

  void place_other_views() {
    std::vector<Index> others;
    for (Index view = 0; view < fit_.shifts.cols(); ++view) {
      if (!std::ranges::binary_search(subset_, view)) others.push_back(view);
    }
    for (const Range batch : cut({0, std::ssize(others)}, std::ssize(subset_)))
      place({others.begin() + batch.begin, others.begin() + batch.end});
  }

  /// Matches views against the finished models. Each view starts from the most alike view of the subset.
  void place(const std::vector<Index>& views) {
    std::vector<Index> alike(views.size());
    for (std::size_t i = 0; i < views.size(); ++i) {
      alike[i] = most_alike_view(geometry_, views[i], subset_);
      fit_.shifts.col(views[i]) = fit_.shifts.col(subset_[alike[i]]);
    }
    const std::vector<Array> pyramid = copies_.read(views);
    int steps = 3;  // Only the first level has far to go.
    for (std::size_t index = 0; index < levels_.size(); ++index) {
      const MotionLevel& level = levels_[index];
      if (!level.freedom.shifts.any()) continue;
      Array projected(pyramid[index].shape());
      for (int left = std::exchange(steps, 1); left > 0; --left) {
        level.model.project(geometry_of(level, views), projected);
        const MotionStep step = step_between(level, pyramid[index], projected, {level.freedom.shifts});
        for (Index i = 0; i < std::ssize(views); ++i) {
          fit_.shifts.col(views[i]) += (step.shifts.col(i) - level.bias.col(alike[i])) * bins_of(level.reduction);
          fit_.standard_errors.col(views[i]) = step.standard_errors.col(i) * bins_of(level.reduction);
        }
      }
    }
  }

  const ScanContents& scan_;
  const StopToken stop_;
  const Eigen::Isometry3d to_axis_frame_;
  /// The views as they were given, in the frame in which the axis is z.
  const Geometry geometry_;
  const MotionCopies copies_;
  const std::vector<Index> subset_;
  const bool center_is_known_;
  const bool may_roll_;
  MotionFit fit_;
  std::vector<MotionLevel> levels_;  ///< Each level is finer than the one before.
};

}  // namespace

MotionFit search_motion(const ScanContents& scan, const CorrectedSource& frames, KnownAxis known,
                        const StopToken& stop) {
  return MotionSearch(scan, frames, known, stop).run();
}

ScanContents with_shifts_and_roll(ScanContents scan, const Eigen::Array2Xd& shifts, double roll) {
  if (scan.orbit) scan.orbit->roll += roll;
  Shifts list(shifts.cols());
  for (Index view = 0; view < shifts.cols(); ++view) list[view] = {shifts(0, view), shifts(1, view)};
  return with_added_shifts(std::move(scan), list);
}

}  // namespace ctrecon
