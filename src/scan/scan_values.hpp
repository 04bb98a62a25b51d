#pragma once

#include "formats/stored_scan.hpp"
#include "scan/scan_contents.hpp"
#include "scan/scan_findings.hpp"

namespace ctrecon {

/// Decides what the numbers in the frames are, and opens the flats and darks that normalize them. It reads no
/// pixels. Throws InputError if counts have no open beam.
ScanValues read_values(const StoredScan& scan, const ScanOptions& options, ScanFindings& findings);

}  // namespace ctrecon
