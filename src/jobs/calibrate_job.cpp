#include "jobs/calibrate_job.hpp"

#include <cmath>

#include "base/notice.hpp"
#include "calibration/estimates.hpp"
#include "calibration/motion.hpp"
#include "files/text_file.hpp"
#include "formats/text/shift_table.hpp"
#include "jobs/open_scan.hpp"

namespace ctrecon {
namespace {

ScanOptions about_the_axis(ScanOptions options, const Calibration& found) {
  options.center_column = found.center_column;
  options.roll = found.roll;
  options.reverse_angles = options.reverse_angles || found.reverses_angles;
  options.on_notice = drop_notice;  // The first opening has given the notices about the scan.
  return options;
}

/// Leaves out the motion and the corrections that are to be estimated, because their estimates need the axis.
ScanOptions before_estimates(ScanOptions options) {
  options.corrections = without_estimates(options.corrections);
  options.find_motion = false;
  return options;
}

/// Finds the motion about the axis in `found`, and returns the shifts of all stored views, with any that were
/// given. `found` takes in the mean of the columns' shifts and the change of the roll. It is then judged again,
/// because the motion has made opposite rays disagree. `stated_roll` is the roll of the scan's orbit, if it has
/// one.
Shifts find_shifts(const ScanSource& source, const ScanOptions& given, std::optional<double> stated_roll,
                   Calibration& found) {
  found.center_column = std::round(found.center_column * 100) / 100;  // The flags show no more digits.
  const Scan scan = ScanOpening(source, about_the_axis(before_estimates(given), found)).measured();
  const CalibrationOptions options{given.roll.has_value(), drop_notice, given.on_progress};
  Motion motion = find_motion_about(
      scan, {.center_column = false, .roll = options.keep_roll, .roll_before_calibration = stated_roll},
      drop_notice, StopToken::at_start(options.on_progress));
  Calibration steady = calibrate(ScanContents::wrap(with_motion(ScanContents::of(scan), motion)), options);

  const double mean = std::round(motion.shifts.row(0).mean() * 100) / 100;
  motion.shifts.row(0) -= mean;
  steady.center_column = found.center_column + mean;
  steady.roll = found.roll + motion.roll;
  steady.reversed_fits_better = found.reverses_angles || steady.reversed_fits_better;
  steady.reverses_angles = found.reverses_angles;
  steady.remarks.insert(steady.remarks.end(), motion.remarks.begin(), motion.remarks.end());
  found = steady;
  Shifts shifts = shifts_of_stored_views(ScanContents::of(scan), motion);
  if (given.shifts.empty()) return shifts;
  return sum_of(parse_shift_table(read_text_file(given.shifts), given.shifts.string(), std::ssize(shifts)), shifts);
}

}  // namespace

RecordedCalibration run_calibration(const ScanSource& source, ScanOptions options) {
  options.find_axis = false;
  const Scan scan = ScanOpening(source, before_estimates(options)).measured();
  RecordedCalibration result{{calibrate(scan, {options.roll.has_value(), options.on_notice, options.on_progress})}};
  ScanCalibration& found = result.found;
  if (options.find_motion) {
    const std::optional<CircularOrbit>& orbit = ScanContents::of(scan).orbit;
    const Shifts shifts =
        find_shifts(source, options, orbit ? std::optional(orbit->roll) : std::nullopt, found.axis);
    found.shifts.resize(2, std::ssize(shifts));
    for (Index view = 0; view < std::ssize(shifts); ++view)
      found.shifts.col(view) << shifts[view].column, shifts[view].row;
  }
  found.options = about_the_axis(options, found.axis);
  if (WantedEstimates(options.corrections).any()) {
    const Scan corrected = ScanOpening(source, found.options).measured();
    result.record = ScanContents::of(corrected).record;
    found.remarks = result.record.value("estimates", std::vector<std::string>());
    found.options.corrections = ScanContents::of(corrected).corrections;
  }
  found.options.corrections.automatic = false;
  found.options.on_notice = options.on_notice;
  return result;
}

ScanCalibration calibrate_scan(const ScanSource& source, const ScanOptions& options) {
  return run_calibration(source, options).found;
}

}  // namespace ctrecon
