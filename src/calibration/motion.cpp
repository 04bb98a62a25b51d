// Judges what the search for motion has found, and keeps only the part that stands out from its errors.

#include "calibration/motion.hpp"

#include <fmt/format.h>

#include <cmath>

#include "base/notice.hpp"
#include "base/units.hpp"
#include "calibration/detector_corner.hpp"
#include "calibration/motion_model.hpp"
#include "geometry/orbits.hpp"
#include "options/messages.hpp"
#include "scan/prepared_scan.hpp"

namespace ctrecon {
namespace {

/// However little noise there is, the search errs by about this part of the pixels that it matches.
constexpr double kLeastMotionError = 0.008;
/// A model that leaves more of the views' detail unexplained cannot place them.
constexpr double kMostMotionMismatch = 0.5;
/// The roll of a short scan is calibrated again at most this often. Each round leaves about a fifth of its error.
constexpr int kMostRollRounds = 3;
/// A change of the roll that moves the detector's corner by fewer pixels is not worth another search.
constexpr double kLeastRollStep = 0.2;

Eigen::Array2d binning_of(const ScanContents& scan) {
  const Framing& framing = scan.selection.framing;
  return {static_cast<double>(framing.bin_columns), static_cast<double>(framing.bin_rows)};
}

double root_mean_square(const Eigen::ArrayXd& values) { return std::sqrt(values.square().mean()); }

/// Sets the shifts along one direction to their mean if they do not stand out from their errors, and that mean to 0
/// if it does not either. A view that shows little of the object is drawn toward the mean. Returns the typical
/// error.
double keep_clear_shifts(MotionFit& fit, int direction) {
  const double floor = std::hypot(kLeastMotionError * fit.resolution[direction], fit.model_bias[direction]);
  const Eigen::ArrayXd errors = (fit.standard_errors.row(direction).square() + floor * floor).sqrt();
  const double mean = fit.shifts.row(direction).mean();
  const Eigen::ArrayXd changes = fit.shifts.row(direction) - mean;
  const double variance = changes.square().mean();
  const double typical = 1 / root_mean_square(errors.inverse());
  if (root_mean_square(changes / errors) < 2 && (changes.abs() < 6 * errors).all()) {
    fit.shifts.row(direction) = std::abs(mean) > std::max(3 * floor, typical) ? mean : 0;
  } else {
    const Eigen::ArrayXd prior = changes.square().max(variance);
    fit.shifts.row(direction) = mean + changes * prior / (prior + errors.square());
  }
  return typical;
}

/// Returns the change of the roll in degrees, or 0 if it is within its error or moves no pixel noticeably.
double clear_roll(const MotionFit& fit, const Geometry& geometry) {
  const double to_corner = distance_to_corner(geometry.columns(), geometry.rows(), fit.resolution);
  return std::abs(fit.roll) > std::max(3 * fit.roll_error, 0.04 / to_corner) ? degrees(fit.roll) : 0;
}

/// `shifts` and `errors` are in unbinned pixels.
std::string summary_of_motion(const Eigen::Array2Xd& shifts, const Eigen::Array2d& errors) {
  const Eigen::Array2d mean = shifts.rowwise().mean();
  const Eigen::Array2d largest = (shifts.colwise() - mean).abs().rowwise().maxCoeff();
  if ((largest < 1e-3).all())
    return fmt::format("no motion stands out from an error of about {:.2f} pixels", errors.maxCoeff());
  return fmt::format("the views are shifted by up to {:.2f} columns and {:.2f} rows, +- {:.2f} pixels", largest[0],
                     largest[1], errors.maxCoeff());
}

void add_limits(const MotionFit& fit, const Geometry& geometry, std::vector<std::string>& remarks) {
  if (fit.freedom.shifts[0] == 0)
    remarks.emplace_back("the views show too little detail across the axis, so their columns are not shifted");
  if (fit.freedom.shifts[1] == 0 && geometry.rows() > 1)
    remarks.emplace_back("the views show too little detail along the axis, so their rows are not shifted");
  if (fit.is_truncated) {
    remarks.emplace_back(
        "the object is wider than the field of view, so a slow drift is found less surely than a wobble");
  }
  if (fit.travels)
    remarks.emplace_back("a drift that is slower than a turn only bends or stretches the object, and is not found");
}

Motion no_motion(const Geometry& geometry, const std::string& reason) {
  return {Eigen::Array2Xd::Zero(2, geometry.shape()[0]),
          0,
          {fmt::format("{}the motion was not found, and no view is shifted: {}", kWarningPrefix, reason)}};
}

Motion judged_motion(MotionFit fit, const Scan& scan) {
  const Geometry& geometry = scan.geometry();
  if (!fit.freedom.shifts.any()) return no_motion(geometry, "neighbouring views share too little detail");
  const double widest = static_cast<double>(std::max(geometry.columns(), geometry.rows())) / 5;
  if (fit.mismatch > kMostMotionMismatch || !(fit.shifts.abs() < widest).all()) {
    return no_motion(geometry, with_option_names("the views do not agree on one object; check the angles, their "
                                                 "direction and `center_column`"));
  }
  if (fit.is_truncated || fit.travels) {  // What lies outside the model errs alike in neighbouring views, which the
                                          // residual of one view does not show.
    fit.standard_errors *= 2;
    fit.roll_error *= 2;
    fit.model_bias *= 2;
  }
  const ScanContents& contents = ScanContents::of(scan);
  const Eigen::Array2d errors = Eigen::Array2d(keep_clear_shifts(fit, 0), keep_clear_shifts(fit, 1));
  // The numbers are rounded as they are printed, so that a saved table gives the same volume.
  Motion motion{((fit.shifts.colwise() * binning_of(contents)) * 1e3).round() / 1e3 + 0.0,
                std::round(clear_roll(fit, geometry) * 1e3) / 1e3};
  motion.remarks.push_back(summary_of_motion(motion.shifts, errors * fit.freedom.shifts * binning_of(contents)));
  add_limits(fit, geometry, motion.remarks);
  return motion;
}

/// Returns the roll, in degrees, that calibration finds once the motion has been undone. Calibration starts from
/// `stated_roll`, and keeps it unless the scan clearly shows another.
double roll_when_steady(const ScanContents& scan, const Motion& motion, double stated_roll, const StopToken& stop) {
  const Scan steady = ScanContents::wrap(with_motion(scan, {motion.shifts, stated_roll - scan.orbit.value().roll}));
  const Calibration found = calibrate(steady, {false, drop_notice, stop.as_progress_callback()});
  return found.confidence == Confidence::low ? stated_roll : std::round(found.roll * 1e3) / 1e3;
}

/// Searches for the motion. In a short scan, calibration compares the rays of only a few views, whose shifts can
/// pass for a roll or hide one, and the search cannot fit the roll. The two are then repeated in turn.
Motion motion_and_roll(const Scan& scan, const CorrectedSource& frames, KnownAxis known, const StopToken& stop) {
  const ScanContents& contents = ScanContents::of(scan);
  const MotionFit fit = search_motion(contents, frames, known, stop);
  Motion motion = judged_motion(fit, scan);
  if (fit.freedom.roll || known.roll || !known.roll_before_calibration || !is_plain_circle(contents.orbit.value()))
    return motion;
  const double to_corner = distance_to_corner(scan.geometry().columns(), scan.geometry().rows());
  const auto has_moved = [&] { return (motion.shifts.colwise() - motion.shifts.col(0) != 0).any(); };
  for (int round = 0; round < kMostRollRounds && has_moved(); ++round) {
    const double change =
        roll_when_steady(contents, motion, *known.roll_before_calibration, stop) - contents.orbit.value().roll;
    if (radians(std::abs(change - motion.roll)) * to_corner < kLeastRollStep) break;
    const ScanContents rolled = with_shifts_and_roll(contents, 0 * motion.shifts, change);
    motion = judged_motion(search_motion(rolled, frames, known, stop), scan);
    motion.roll += change;
  }
  return motion;
}

}  // namespace

Motion find_motion(const Scan& scan, const CalibrationOptions& options) {
  return find_motion_about(scan, {.roll = options.keep_roll}, options.on_notice,
                           StopToken::at_start(options.on_progress));
}

Motion find_motion_about(const Scan& scan, KnownAxis known, const NoticeCallback& on_notice,
                         const StopToken& stop) {
  const PreparedScan prepared(scan, PreparedScan::For::solver, {on_notice, stop});
  // A frame that cannot be read is an error of the scan, so only the failures of the model are caught.
  try {
    return motion_and_roll(scan, prepared.corrected(), known, stop);
  } catch (const NoMotionModel& error) {
    return no_motion(scan.geometry(), error.what());
  }
}

ScanContents with_motion(ScanContents scan, const Motion& motion) {
  const Eigen::Array2Xd binned = motion.shifts.colwise() / binning_of(scan);
  // One text takes far less room in an indented record than a list of lists.
  std::string table;
  for (const Shift& shift : shifts_of_stored_views(scan, motion))
    table += fmt::format("{}{:.3f} {:.3f}", table.empty() ? "" : ", ", shift.column, shift.row);
  scan.record["motion_shifts"] = table;
  scan.record["motion_roll"] = motion.roll;
  if ((binned == 0).all() && motion.roll == 0) return scan;
  return with_shifts_and_roll(std::move(scan), binned, motion.roll);
}

Shifts shifts_of_stored_views(const ScanContents& scan, const Motion& motion) {
  const std::vector<Index>& selected = scan.view_numbers;
  Shifts shifts(scan.stored_views->shape()[0]);
  for (Index view = 0; view < std::ssize(shifts); ++view) {
    const Index after = std::ranges::lower_bound(selected, view) - selected.begin();
    const Index next = std::min(after, std::ssize(selected) - 1);
    const Index last = std::max<Index>(after - 1, 0);
    const double along = static_cast<double>(view - selected[last]) /
                         static_cast<double>(std::max<Index>(selected[next] - selected[last], 1));
    const Eigen::Array2d shift =
        motion.shifts.col(last) + along * (motion.shifts.col(next) - motion.shifts.col(last));
    shifts[view] = {shift[0], shift[1]};
  }
  return shifts;
}

}  // namespace ctrecon
