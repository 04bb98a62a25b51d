#pragma once

#include "command.hpp"
#include "ctrecon/scan.hpp"

namespace ctrecon::cli {

// Flags refer to the options that they set, which must outlive them.

/// `finds_center` is null for a command that does not take --center-column auto.
FlagGroup geometry_flags(std::string title, ScanOptions& options, bool* finds_center = nullptr);
FlagGroup framing_flags(ScanOptions& options);
/// The geometry, the framing, the normalization and the corrections.
std::vector<FlagGroup> scan_flags(ScanOptions& options, bool* finds_center = nullptr);

}  // namespace ctrecon::cli
