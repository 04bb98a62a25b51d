#pragma once

#include <optional>
#include <vector>

#include "ctrecon/fdk.hpp"

#pragma GCC visibility push(default)
namespace ctrecon {

enum class Confidence { low, medium, high };

/// Where the axis lies on the detector, as ScanOptions takes it: in unbinned, uncropped pixels, and in degrees.
struct Calibration {
  double center_column = 0;
  double roll = 0;
  /// Standard errors, from how much different parts of the scan disagree.
  double center_column_error = 0;
  /// None if the roll was not measured, because the caller kept it or the scan does not show it well enough. A roll
  /// that the scan confirms is kept too, and has an error.
  std::optional<double> roll_error{};
  /// The part of the detail in opposite rays that still differs: 0 if none does, and about 1 if they are unrelated.
  double mismatch = 0;
  Confidence confidence = Confidence::low;
  /// The scan turns the other way than its angles say. The values above hold for that way.
  bool reversed_fits_better = false;
  /// That direction is the one to use, as the other came from a scanner's own file, whose sign is unconfirmed.
  bool reverses_angles = false;
  /// Sentences for the user: how sure it is, where it disagrees with a scanner's file, and what limits the
  /// confidence. Each that says that the volume may be wrong starts with "warning: ".
  std::vector<std::string> remarks{};
};

struct CalibrationOptions {
  bool keep_roll = false;
  NoticeCallback on_notice{};
  /// It is called with 0, and may stop the job.
  ProgressCallback on_progress{};
};

/// Finds the center column and the roll under which rays that run along the same line agree best. If the scan is no
/// plain circle, or is given as vectors, it finds only the center column. It reads some of the views, and uses the
/// CPU. Throws InputError for a scan that has no rays to compare, or needs more than its ScanOptions::host_memory.
Calibration calibrate(const Scan& scan, const CalibrationOptions& options = {});

/// How far each view of a scan is from where its geometry puts it.
struct Motion {
  /// Column i holds what view i adds to its center column and to its center row, in unbinned pixels. What only
  /// moves the whole object is left out: the columns' sine and cosine of the angle, and the rows' mean.
  Eigen::Array2Xd shifts{};
  /// What is added to the roll of the scan's orbit, in degrees. It is 0 for vectors.
  double roll = 0;
  /// Sentences for the user, as in Calibration.
  std::vector<std::string> remarks{};
};

/// Finds each view's shift, and the roll, by matching the views against the projections of their own
/// reconstruction. It reads all views, and uses the CPU. What the scan does not show stays 0, and a remark says so.
/// ScanOptions::find_motion also applies the result. Throws InputError if it needs more than its
/// ScanOptions::host_memory.
Motion find_motion(const Scan& scan, const CalibrationOptions& options = {});

/// Draws the grid's middle slice once for each center column, as a labelled PNG sheet. The
/// `preview_window` of the sheet choose its window.
void sweep_centers(const Scan& scan, const Grid& grid, const std::vector<double>& center_columns,
                   const Output& sheet, const FdkOptions& options = {});

}  // namespace ctrecon
#pragma GCC visibility pop
