#pragma once

#include <string>
#include <vector>

#include "ctrecon/beads.hpp"
#include "ctrecon/calibration.hpp"
#include "ctrecon/scan_source.hpp"

#pragma GCC visibility push(default)
namespace ctrecon {

/// All that the command `ctrecon calibrate` finds.
struct ScanCalibration {
  /// After a search for motion, the center column includes the mean shift of the columns.
  Calibration axis{};
  /// It is empty without ScanOptions::find_motion. Column i holds what stored view i adds to its center column and
  /// its center row, as a table for ScanOptions::shifts does. It includes the shifts of any given table.
  Eigen::Array2Xd shifts{};
  /// The given options with the axis that was found, and with the result in place of each estimated correction that
  /// a number can express.
  ScanOptions options{};
  /// One sentence for the user about each estimated correction.
  std::vector<std::string> remarks{};
};

/// Opens a scan and calibrates its axis. It then finds the motion and the corrections that the options ask to have
/// estimated. A given roll is kept. Throws InputError as open_scan() and calibrate() do.
ScanCalibration calibrate_scan(const ScanSource& source, const ScanOptions& options = {});

/// Works as calibrate_beads() does for files. The geometry's distances, center and roll are ignored.
BeadCalibration calibrate_beads(const ScanInMemory& arrays, double spacing, const ScanOptions& options = {});

/// A numeric option of the scan or of FDK, and the values to give it.
struct Sweep {
  /// The name of the option's field, such as "roll". "pixel_width" and "bin_columns" also set the rows' value.
  std::string option;
  std::vector<double> values{};
  /// If the option is a list, these are its numbers before and after the swept one.
  std::vector<double> before{};
  std::vector<double> after{};
};

/// Reconstructs the grid's middle slice by FDK once for each value, and returns the slices as [value, y, x]. If the
/// sheet has a path, they are also drawn there as a labelled PNG. Estimates that a number can express are made
/// once, with the middle value. Throws InputError.
Array sweep_option(const ScanSource& source, const Grid& grid, const Sweep& sweep, const Output& sheet = {},
                   const ScanOptions& scan_options = {}, const FdkOptions& options = {});

}  // namespace ctrecon
#pragma GCC visibility pop
