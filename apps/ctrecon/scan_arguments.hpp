#pragma once

#include "ctrecon/calibration.hpp"
#include "progress.hpp"

namespace ctrecon::cli {

/// What a command reads a scan with.
struct ScanArguments {
  std::filesystem::path path;
  ScanOptions options;
  bool finds_center = false;

  /// With --center-column auto it calibrates first, and says what it found.
  Scan open(Progress& progress) const;
};

/// Such as "--center-column 131.52 --roll -0.8".
std::string as_flags(const Calibration& found);
const char* name_of(Confidence confidence);
/// How sure it is, and any warnings.
void report(const Calibration& found, Progress& progress);

}  // namespace ctrecon::cli
