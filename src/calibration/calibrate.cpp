#include "calibration/calibrate.hpp"

#include "base/units.hpp"
#include "calibration/axis_fit.hpp"
#include "calibration/center_fit.hpp"
#include "calibration/evidence.hpp"
#include "calibration/too_large.hpp"
#include "corrections/sampled_pass.hpp"
#include "ctrecon/calibration.hpp"
#include "ctrecon/errors.hpp"
#include "devices/host.hpp"
#include "geometry/beam.hpp"
#include "geometry/orbits.hpp"
#include "options/messages.hpp"
#include "scan/prepared_scan.hpp"
#include "scan/scan_contents.hpp"

namespace ctrecon {
namespace {

constexpr Index kSearchColumns = 256;
constexpr Index kSearchAnchors = 32;
constexpr Index kFitAnchors = 120;
/// The fit of a drift is costly, so it starts from fewer views on a wide level.
constexpr Index kDriftAnchors = 48;
constexpr Index kLeastRowsForRoll = 12;

using Direction = Evidence::Direction;

/// Returns true if `one` fits clearly better than `other`. In a full circle, a small gain counts too if all the
/// scan's groups show it, because noise or a narrow fan leaves no more than that.
bool fits_better(const AxisFit& one, const AxisFit& other, bool is_full_circle) {
  constexpr double kLeastGain = 0.002;
  if (one.mismatch < 0.85 * other.mismatch - kLeastGain) return true;
  return is_full_circle && one.mismatch < 0.97 * other.mismatch - kLeastGain &&
         (one.group_mismatches < other.group_mismatches).all();
}

/// The orbit that is calibrated. Its views are aligned at their mean position, which moves the fewest pixels off
/// the detector.
struct AlignedOrbit {
  explicit AlignedOrbit(const ScanContents& scan)
      : orbit(scan.orbit_to_calibrate()), shifts(scan.shifts), mean(remove_mean(shifts)) {
    orbit.center_row = orbit.center_row.value() + mean.row;
  }

  CircularOrbit orbit;
  Shifts shifts;
  Shift mean;
};

/// Returns whether the scan is one whose center column and roll are fitted together, from its sinograms.
bool has_plain_circle(const ScanContents& scan) { return scan.orbit && is_plain_circle(*scan.orbit); }

/// Returns the bytes that fitting a plain circle takes beside a copy of this shape. They are the pyramid, and up to
/// 12 bytes for each ray's opposite.
Index bytes_to_fit_axis(const Shape& copy) {
  const auto [count, rows, finest_columns] = copy;
  Index bytes = 12 * count * finest_columns;
  for (Index columns = finest_columns; columns > kSearchColumns; columns /= 2)
    bytes += columns / 2 * count * rows * kFloatBytes;
  return bytes;
}

/// Throws CalibrationTooLarge unless the whole calibration fits the host's memory. The fit takes `to_fit` bytes
/// beside the reduced copy.
void check_calibration_fits(const Scan& scan, const Reduction& reduction, Index to_fit) {
  const ScanContents& contents = ScanContents::of(scan);
  const Index finest = bytes_of_copies({&reduction, 1}, scan.geometry().columns());
  // Reading takes the stages' tables, and at least one thread with the band of one view.
  const Storage storage = PreparedScan::storage_for(scan, PreparedScan::For::solver);
  const Index to_read = storage.host_bytes + storage.thread_bytes +
                        2 * reduction.rows.size() * scan.geometry().columns() * kFloatBytes;

  const Index needed = finest + std::max(to_fit, to_read);
  const Index allowed = host_budget(contents.host_memory, host_device());
  if (needed <= allowed) return;
  throw CalibrationTooLarge(
      format_message("calibrating this scan needs {} of host memory, but may use {}; raise `host_memory`, or give "
                     "`center_column` as a number",
                     format_bytes(round_up(needed, kMiB)), format_bytes(allowed)));
}

/// Builds a pyramid of one scan's sinograms, and fits the axis on it from coarse to fine.
class Calibrator {
 public:
  Calibrator(const AlignedOrbit& aligned, std::vector<float> copy, const CalibrationOptions& options)
      : orbit_(aligned.orbit), stop_(StopToken::at_start(options.on_progress)), views_(orbit_) {
    levels_.emplace_back(Sinograms::reduction_of(orbit_, views_), orbit_.columns, std::move(copy), aligned.shifts);
    while (levels_.back().columns() > kSearchColumns) levels_.push_back(levels_.back().coarser());
    has_rows_ = levels_.front().rows().size() >= kLeastRowsForRoll;
    if (has_rows_ && !options.keep_roll) free_.push_back(kRoll);
    found_.roll_is_given = options.keep_roll;
    found_.is_full_circle = views_.is_full_circle;
    if (!is_parallel(orbit_.beam) && views_.arc < radians(179.9)) found_.insufficient_arc = degrees(views_.arc);
  }

  Evidence run() {
    // A pattern that is the same in all views may belong to the detector and not to the object. A full circle is
    // therefore judged by what changes from view to view, unless the object looks the same from all sides.
    if (views_.is_full_circle) {
      levels_.back().set_mean_aside(true);
      fit_coarsely();
      by_changes_ = fit_.mismatch < kUnrelated;
    }
    for (Sinograms& level : levels_) level.set_mean_aside(by_changes_);
    if (!by_changes_) fit_coarsely();
    if (is_reversed() && views_.is_full_circle) confirm_reversal();
    found_.rests_on_symmetry = views_.is_full_circle && !by_changes_;
    found_.mismatch = fit_.mismatch;  // On the finer levels, noise would dominate the mismatch.

    Sinograms& level = fit_finely();
    const Axis joint_errors = allow_for_drift(level);
    settle_roll(joint_errors[kRoll]);
    // In a short scan, the cone's error grows with the square of a line's height and shifts the center. The last
    // fit of such a scan therefore uses only lines near the center row.
    fit_ = refined(level, is_reversed(), {kColumn},
                   views_.is_full_circle ? HUGE_VAL : std::max(static_cast<double>(orbit_.columns) / 24, 12.0));
    found_.column = fit_.axis[kColumn];
    found_.column_error = fit_.errors[kColumn];
    if (views_.is_full_circle && std::isfinite(joint_errors[kColumn]))
      found_.column_error = std::max(found_.column_error, joint_errors[kColumn]);
    return found_;
  }

 private:
  bool is_reversed() const { return found_.direction == Direction::reversed; }

  /// `anchors` is the number of views to start from if the axis lies in the middle of the detector.
  OppositeRays rays_of(const Sinograms& level, bool backward, Index anchors, double height = HUGE_VAL) const {
    // A narrow overlap is quick to compare, and needs all the views that it can get.
    const auto columns = static_cast<double>(orbit_.columns);
    const double overlap = std::max(std::min(fit_.axis[kColumn], columns - fit_.axis[kColumn]), 1.0);
    return {level,    orbit_, views_, static_cast<Index>(static_cast<double>(anchors) * columns / 2 / overlap),
            backward, height};
  }

  /// Returns the current fit, refined on a level.
  AxisFit refined(const Sinograms& level, bool backward, const std::vector<AxisParameter>& free,
                  double height = HUGE_VAL) const {
    return refine_axis(rays_of(level, backward, kFitAnchors, height), fit_.axis, free, stop_);
  }

  /// Searches the whole detector for the axis, in both directions of rotation.
  void fit_coarsely() {
    const Sinograms& level = levels_.back();
    const auto found = [&](bool backward) {
      const AxisSearch search =
          search_axis({level, orbit_, views_, kSearchAnchors, backward}, radians(orbit_.roll), stop_);
      fit_.axis = search.axis;
      return std::pair{refined(level, backward, free_), search.is_ambiguous};
    };
    const auto given = found(false);
    const auto other = is_parallel(orbit_.beam) ? given : found(true);
    found_.direction = Direction::not_shown;
    if (fits_better(given.first, other.first, views_.is_full_circle)) found_.direction = Direction::as_given;
    if (fits_better(other.first, given.first, views_.is_full_circle)) found_.direction = Direction::reversed;
    std::tie(fit_, found_.is_ambiguous) = is_reversed() ? other : given;
  }

  /// Returns the parameters to fit for an object that may have drifted.
  std::vector<AxisParameter> free_with_drift() const {
    std::vector<AxisParameter> free = free_;
    // A short scan has opposite rays in about one direction, so it cannot tell sideways creep from another center.
    if (views_.is_full_circle) free.insert(free.end(), {kDriftX, kDriftY});
    if (has_rows_) free.push_back(kDriftZ);
    return free;
  }

  /// Sideways creep can make the wrong direction fit better, so both are compared again with a drift allowed.
  void confirm_reversal() {
    Sinograms& level = levels_.back();
    level.set_mean_aside(false);
    const AxisFit given = refined(level, false, free_with_drift());
    const AxisFit other = refined(level, true, free_with_drift());
    level.set_mean_aside(by_changes_);
    // What the views share adds to both mismatches and can hide a small gain, so a tie leaves the changes to
    // decide.
    const bool is_as_given = fits_better(given, other, views_.is_full_circle);
    if (!is_as_given && (by_changes_ || fits_better(other, given, views_.is_full_circle))) return;
    found_.direction = is_as_given ? Direction::as_given : Direction::not_shown;
    fit_ = refined(level, false, free_);
  }

  /// Refines the fit on ever finer levels, and returns the last level that helped.
  Sinograms& fit_finely() {
    auto best = levels_.rbegin();
    for (; best + 1 != levels_.rend(); ++best) {
      const AxisFit finer = refined(best[1], is_reversed(), free_);
      // A finer level that makes the center much less certain adds more noise than detail.
      if (!(finer.errors[kColumn] < 1.5 * fit_.errors[kColumn])) break;
      fit_ = finer;
    }
    return *best;
  }

  /// Fits a steady drift of the object too, because creep along the axis passes for a roll, and creep across it
  /// for another center. A clear drift becomes part of the fit. Otherwise the object counts as still, and the
  /// returned standard errors include how far a drift would move the result.
  Axis allow_for_drift(Sinograms& level) {
    if (free_with_drift() == free_ || found_.is_ambiguous || found_.mismatch > kUnrelated) return fit_.errors;
    // The mean view does not follow the drift, so the views must be whole.
    level.set_mean_aside(false);
    const OppositeRays rays =
        rays_of(level, is_reversed(), level.columns() > kSearchColumns ? kDriftAnchors : kFitAnchors);
    const AxisFit still = refine_axis(rays, fit_.axis, {kColumn}, stop_);
    const AxisFit moving = refine_axis(rays, still.axis, free_with_drift(), stop_);
    const Eigen::Array3d drift = moving.axis.tail<3>().cwiseAbs();
    const double clear_drift = (drift > 3 * moving.errors.tail<3>().array()).select(drift, 0).matrix().norm();
    // Up to 1.5 samples are within the wobble of an ordinary stage. The cone's error passes for a drift of up to
    // about 0.2% of the detector's width, but such a drift explains little of the mismatch.
    const double most_left = clear_drift > 0.005 * static_cast<double>(orbit_.columns) ? 1 : 0.75;
    if (clear_drift > 1.5 * level.column_scale() && moving.mismatch < most_left * still.mismatch) {
      found_.drift = clear_drift;
      fit_ = moving;
      // The less of the mismatch a steady drift explains, the less its correction can be trusted. Frozen views and
      // wrong angles also pass for sideways creep, so at least half of the center's correction is in doubt.
      Axis doubt = Axis::Constant(moving.mismatch / still.mismatch);
      doubt[kColumn] = std::max(doubt[kColumn], 0.5);
      return errors_with(doubt.cwiseProduct(moving.axis - still.axis));
    }
    level.set_mean_aside(by_changes_);
    if (!std::isfinite(moving.errors[kColumn])) return fit_.errors;
    roll_with_drift_ = moving.axis[kRoll];
    return errors_with(moving.axis - still.axis);
  }

  /// Returns the fit's standard errors, with an independent one added.
  Axis errors_with(const Axis& more) const { return (fit_.errors.cwiseAbs2() + more.cwiseAbs2()).cwiseSqrt(); }

  /// Keeps the scan's own roll unless the estimates with and without a drift both differ from it by more than 1.5
  /// standard errors, because a roll that is only noise or creep does harm. Extrapolated views all err in the same
  /// way, which their scatter does not show, so they need 3 standard errors. A roll that is uncertain by over a
  /// degree needs 4. `error` is in radians.
  void settle_roll(double error) {
    const double own = radians(orbit_.roll);
    const double difference = std::abs(fit_.axis[kRoll] - own);
    const double unexplained = std::min(difference, std::abs(roll_with_drift_.value_or(fit_.axis[kRoll]) - own));
    const double least_errors = views_.extrapolates ? 3 : 1.5;
    found_.roll_is_estimated = unexplained > (error > radians(1) ? 4 : least_errors) * error;
    if (found_.roll_is_estimated) {
      found_.roll = degrees(fit_.axis[kRoll]);
      found_.roll_error = degrees(error);
      return;
    }
    found_.roll = orbit_.roll;
    fit_.axis[kRoll] = own;
    // A scan that cannot rule out a roll of a degree says nothing in favour of the one that is kept.
    if (const double kept_error = degrees(std::max(error, difference)); kept_error < 0.5)
      found_.roll_error = kept_error;
  }

  const CircularOrbit& orbit_;
  const StopToken stop_;
  const ChosenViews views_;
  std::vector<Sinograms> levels_;  ///< Each level is coarser than the one before.
  bool has_rows_ = false;          ///< True if the band is high enough to show a roll or a drift along the axis.
  bool by_changes_ = false;
  std::vector<AxisParameter> free_{kColumn};
  AxisFit fit_;
  /// The roll that a fit with a drift gave, if that drift was too unclear to be adopted.
  std::optional<double> roll_with_drift_;
  Evidence found_;
};

}  // namespace

Reduction reduction_for_axis(const Scan& scan) {
  const Index columns = scan.geometry().columns();
  if (columns < 16) {
    throw InputError(
        with_option_names("calibration needs a detector of 16 columns or more, after `crop` and `bin_columns`"));
  }
  if (!has_plain_circle(ScanContents::of(scan))) {
    const PairedViews paired(scan.geometry());
    check_calibration_fits(scan, paired.reduction, bytes_to_find_center(paired, columns));
    return paired.reduction;
  }
  const AlignedOrbit aligned(ScanContents::of(scan));
  Reduction reduction = Sinograms::reduction_of(aligned.orbit, ChosenViews(aligned.orbit));
  check_calibration_fits(scan, reduction, bytes_to_fit_axis(reduction.shape(columns)));
  return reduction;
}

Calibration calibrate_from(const Scan& scan, std::vector<float> copy, const CalibrationOptions& options) {
  const ScanContents& contents = ScanContents::of(scan);
  if (!has_plain_circle(contents)) {
    Evidence evidence = center_from_pairs(contents, PairedViews(scan.geometry()), std::move(copy),
                                          StopToken::at_start(options.on_progress));
    evidence.roll_is_given = options.keep_roll;
    return conclusion_from(evidence, contents);
  }
  const AlignedOrbit aligned(contents);
  Evidence evidence = Calibrator(aligned, std::move(copy), options).run();
  evidence.column -= aligned.mean.column;
  return conclusion_from(evidence, contents);
}

Calibration calibrate(const Scan& scan, const CalibrationOptions& options) {
  const Reduction reduction = reduction_for_axis(scan);
  const StopToken stop = StopToken::at_start(options.on_progress);
  std::vector<float> copy = std::move(
      sampled_pass(
          PreparedScan(scan, PreparedScan::For::solver, {options.on_notice, stop, reduction.rows}).corrected(),
          {&reduction, 1}, stop)
          .front());
  return calibrate_from(scan, std::move(copy), options);
}

}  // namespace ctrecon
