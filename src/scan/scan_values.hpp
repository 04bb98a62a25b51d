#pragma once

#include "corrections/preparation.hpp"
#include "formats/stored_scan.hpp"
#include "scan/scan_findings.hpp"

namespace ctrecon {

/// What the numbers in a scan's frames are, and what normalizes them.
struct ScanValues {
  Values values = Values::line_integrals;
  /// Neither --values nor the file says so.
  bool is_assumed = false;
  std::optional<double> open_beam{};
  /// Each is null unless it is used.
  SharedFrames flats{};
  SharedFrames darks{};
};

/// Reads no pixels. Throws InputError.
ScanValues read_values(const StoredScan& scan, const ScanOptions& options, ScanFindings& findings);

/// Looks at one frame. Throws InputError if it is plainly not what it is assumed to be, and warns of a doubt.
void check_plausible(const RawScan& scan, bool is_assumed, const std::string& label,
                     const NoticeCallback& on_notice);

}  // namespace ctrecon
