#pragma once

#include "ctrecon/calibration.hpp"
#include "io/scan_contents.hpp"

namespace ctrecon {

/// How sure it is, where it disagrees with a scanner's file, and any warnings.
std::vector<std::string> remarks_on(const Calibration& found, const ScanContents& scan);

}  // namespace ctrecon
