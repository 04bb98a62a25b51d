#pragma once

#include "ctrecon/calibration.hpp"
#include "scan/scan_contents.hpp"

namespace ctrecon {

const char* name_of(Confidence confidence);
/// Returns the options that apply a calibration, such as "--center-column 131.52 --roll -0.800".
std::string as_flags(const Calibration& found);

/// Returns sentences for the user: how sure the calibration is, where it disagrees with a scanner's file, and any
/// warnings.
std::vector<std::string> remarks_on(const Calibration& found, const ScanContents& scan);

}  // namespace ctrecon
