#pragma once

#include "ctrecon/calibration.hpp"
#include "scan/scan_contents.hpp"

namespace ctrecon {

const char* name_of(Confidence confidence);
/// Such as "--center-column 131.52 --roll -0.8".
std::string as_flags(const Calibration& found);

/// How sure it is, where it disagrees with a scanner's file, and any warnings.
std::vector<std::string> remarks_on(const Calibration& found, const ScanContents& scan);

}  // namespace ctrecon
