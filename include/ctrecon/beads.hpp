#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "ctrecon/calibration.hpp"
#include "ctrecon/scan.hpp"

#pragma GCC visibility push(default)
namespace ctrecon {

/// A fitted value with its standard error.
struct FittedValue {
  double value = 0;
  double error = 0;
};

/// Holds a scanner's geometry in the units that ScanOptions takes. Distances are in mm, centers in unbinned,
/// uncropped pixels, and angles in degrees.
struct BeadCalibration {
  FittedValue source_to_axis{};
  FittedValue source_to_detector{};
  FittedValue center_column{};
  FittedValue center_row{};
  FittedValue roll{};
  FittedValue detector_yaw{};
  /// The ScanOptions::reverse_angles under which these values hold. The beads show the direction of rotation.
  bool reverse_angles = false;
  /// The RMS distance between the centers of the beads' images and those that the geometry predicts, in pixels.
  double residual = 0;
  /// The numbers of beads and of views that were fitted.
  Index beads = 0;
  Index views = 0;
  Confidence confidence = Confidence::low;
  /// The remarks tell the user what limits the confidence, in the form of Calibration::remarks.
  std::vector<std::string> remarks{};
};

/// Fits a scanner's geometry to a circular cone-beam scan of one line of beads, which lie `spacing` mm apart, about
/// parallel to the axis and off it. The scan is opened as by open_scan(), but it needs only its pixel size and its
/// angles. Throws InputError if it shows no such line.
BeadCalibration calibrate_beads(const std::filesystem::path& path, double spacing, const ScanOptions& options = {});

}  // namespace ctrecon
#pragma GCC visibility pop
