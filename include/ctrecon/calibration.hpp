#pragma once

#include <optional>
#include <vector>

#include "ctrecon/fdk.hpp"

#pragma GCC visibility push(default)
namespace ctrecon {

enum class Confidence { low, medium, high };

/// Says where the rotation axis lies on the detector, in the units that ScanOptions takes. The center column is in
/// unbinned, uncropped pixels, and the roll is in degrees.
struct Calibration {
  double center_column = 0;
  double roll = 0;
  /// The two standard errors follow from how much different parts of the scan disagree.
  double center_column_error = 0;
  /// This is empty if the roll was not measured, because CalibrationOptions::keep_roll is set or the scan does not
  /// show the roll well enough. If the scan confirms its given roll, that roll is kept and has an error.
  std::optional<double> roll_error{};
  /// The fraction of the detail that still differs between opposite rays. It is 0 if the rays agree, and about 1 if
  /// they are unrelated.
  double mismatch = 0;
  Confidence confidence = Confidence::low;
  /// This is true if the scan fits better with its angles negated. The values above then hold for the negated
  /// angles.
  bool reversed_fits_better = false;
  /// This is true if the negated angles should also be used. That is so if the direction of rotation came from a
  /// scanner's own file, whose sign convention is unconfirmed.
  bool reverses_angles = false;
  /// The remarks are sentences that tell the user how sure the result is, where it disagrees with a scanner's file,
  /// and what limits the confidence. A sentence starts with "warning: " if the volume may be wrong.
  std::vector<std::string> remarks{};
};

struct CalibrationOptions {
  /// Keeps the scan's roll, and estimates only the center column.
  bool keep_roll = false;
  NoticeCallback on_notice{};
  /// This callback always gets the fraction 0, so it serves only to stop the calibration.
  ProgressCallback on_progress{};
};

/// Finds the center column and the roll under which rays that run along the same line agree best. If the scan is
/// not a plain circle, or is given as vectors, it finds only the center column. It reads some of the views, and
/// uses the CPU. Throws InputError for a scan that has no rays to compare, or needs more than its
/// ScanOptions::host_memory.
Calibration calibrate(const Scan& scan, const CalibrationOptions& options = {});

/// Says how far each view of a scan lies from the place that the geometry gives it.
struct Motion {
  /// Column i holds what view i adds to its center column and to its center row, in unbinned pixels. Two components
  /// would only move the whole object, and so are left out: the sine and cosine of the angle in the column shifts,
  /// and the mean of the row shifts.
  Eigen::Array2Xd shifts{};
  /// The angle to add to the roll of the scan's orbit, in degrees. It is 0 for a scan that is given as vectors.
  double roll = 0;
  /// The remarks tell the user what the search found, in the form of Calibration::remarks.
  std::vector<std::string> remarks{};
};

/// Finds each view's shift, and the roll, by matching the views against the projections of their own
/// reconstruction. It reads all views, and uses the CPU. A shift or a roll that the scan does not show stays 0, and
/// a remark says so. ScanOptions::find_motion also applies the result. Throws InputError if it needs more than its
/// ScanOptions::host_memory.
Motion find_motion(const Scan& scan, const CalibrationOptions& options = {});

/// Draws the grid's middle slice once for each center column, as a labelled PNG sheet. Output::preview_window sets
/// the values that the sheet shows as black and white.
void sweep_centers(const Scan& scan, const Grid& grid, const std::vector<double>& center_columns,
                   const Output& sheet, const FdkOptions& options = {});

}  // namespace ctrecon
#pragma GCC visibility pop
