#pragma once

#include "ctrecon/calibration.hpp"

namespace ctrecon {

const char* name_of(Confidence confidence);
/// Returns the options that apply a calibration, such as "--center-column 131.52 --roll -0.800".
std::string as_flags(const Calibration& found);

}  // namespace ctrecon
