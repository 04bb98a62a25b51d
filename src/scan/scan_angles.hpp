#pragma once

#include "formats/stored_scan.hpp"
#include "scan/scan_findings.hpp"

namespace ctrecon {

/// Returns one angle in degrees for each view: from the options, from the file that they name, or from the scan.
/// The angles of a helix count its whole turns.
/// The list is empty if the angles cannot be found, and `findings` then holds the problem.
std::vector<double> read_angles(const StoredScan& scan, Index views, const ScanOptions& options,
                                ScanFindings& findings);

}  // namespace ctrecon
