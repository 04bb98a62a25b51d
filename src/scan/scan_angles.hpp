#pragma once

#include "formats/stored_scan.hpp"
#include "scan/scan_findings.hpp"

namespace ctrecon {

/// In degrees, one for each of `views`: from the flags, from the file that they name, or from the scan. Empty if a
/// problem was found.
std::vector<double> read_angles(const StoredScan& scan, Index views, const ScanOptions& options,
                                ScanFindings& findings);

}  // namespace ctrecon
