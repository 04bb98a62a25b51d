#include "scan_arguments.hpp"

#include <fmt/core.h>

namespace ctrecon::cli {

Scan ScanArguments::open(Progress& progress) const {
  if (!finds_center) return open_scan(path, options);
  // The job itself gives the notices about the scan.
  const Calibration found = calibrate(open_scan(path, options),
                                      {options.roll.has_value(), [](std::string_view) {}, progress.on_progress()});
  progress.print("using " + as_flags(found));
  report(found, progress);
  ScanOptions calibrated = options;
  calibrated.center_column = found.center_column;
  calibrated.roll = found.roll;
  return open_scan(path, calibrated);
}

std::string as_flags(const Calibration& found) {
  return fmt::format("--center-column {:.2f} --roll {:.3f}", found.center_column, found.roll);
}

const char* name_of(Confidence confidence) {
  if (confidence == Confidence::low) return "low";
  return confidence == Confidence::high ? "high" : "medium";
}

void report(const Calibration& found, Progress& progress) {
  progress.print(
      fmt::format("{} confidence: the center is +- {:.2f} pixels and the roll {}; opposite rays agree in {:.0f}% "
                  "of their detail",
                  name_of(found.confidence), found.center_column_error,
                  found.roll_error ? fmt::format("+- {:.3f} degrees", *found.roll_error) : "is as given",
                  100 * std::max(1 - found.mismatch, 0.0)));
  if (found.reversed_fits_better)
    progress.print(
        "warning: the opposite direction of rotation fits better; add --reverse-angles, or leave it out if it is "
        "given");
  if (found.confidence != Confidence::high) {
    progress.print(
        std::string(found.confidence == Confidence::low ? "warning: this may be wrong; " : "to be sure, ") +
        "check the angles and --transpose, and look at 'ctrecon calibrate --sweep "
        "FILE.png'");
  }
}

}  // namespace ctrecon::cli
