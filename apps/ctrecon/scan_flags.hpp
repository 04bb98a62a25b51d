#pragma once

#include "command.hpp"
#include "ctrecon/scan.hpp"

namespace ctrecon::cli {

// Flags refer to the options that they set, which must outlive them.

/// `can_calibrate` is for a command that takes --center-column auto.
FlagGroup geometry_flags(std::string title, ScanOptions& options, bool can_calibrate = false);
/// Where the angles and the frames are.
FlagGroup file_flags(ScanOptions& options);
FlagGroup framing_flags(ScanOptions& options);
/// All of those, the normalization and the corrections.
std::vector<FlagGroup> scan_flags(ScanOptions& options, bool can_calibrate = false);
Flag scan_argument(std::filesystem::path& path);

}  // namespace ctrecon::cli
