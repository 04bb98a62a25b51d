#pragma once

#include "formats/stored_scan.hpp"
#include "scan/scan_contents.hpp"
#include "scan/scan_findings.hpp"

namespace ctrecon {

/// Applies the options to what a scan's files say. It reads no pixels, and leaves the scan's files, record and
/// facts empty. Throws InputError if the frames or their selection cannot be used. Every other problem goes to
/// `findings`, and the scan must then not be used for a job.
ScanContents resolve_scan(const StoredScan& stored, const ScanOptions& options, ScanFindings& findings);

/// Reduces the frames and the geometry of a scan in files to some of its selected views, in ascending order.
/// Afterwards the selection takes every view that is left.
void keep_views(const std::vector<Index>& kept, ScanContents& scan);

/// Returns the scan with one further shift for each selected view, in binned pixels. The geometry takes them in,
/// and so do ScanContents::shifts if the scan has an orbit. The record and the facts stay as they are.
ScanContents with_added_shifts(ScanContents scan, const Shifts& of_selected_views_in_binned_pixels);

}  // namespace ctrecon
