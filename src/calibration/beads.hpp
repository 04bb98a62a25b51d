#pragma once

#include "ctrecon/beads.hpp"
#include "scan/scan_contents.hpp"

namespace ctrecon {

/// Throws InputError unless the scan is a circle in a cone beam with a flat detector, as calibration by beads
/// needs.
void check_orbit_for_beads(const ScanContents& scan);

/// Does the work of calibrate_beads() on a scan that was opened with `options`. It ignores the scan's distances,
/// center, roll and yaw.
BeadCalibration calibrate_from_beads(const Scan& scan, double spacing, const ScanOptions& options);

}  // namespace ctrecon
