#pragma once

// Finds the motion of a scan, and applies it.

#include "calibration/motion_search.hpp"
#include "ctrecon/calibration.hpp"

namespace ctrecon {

/// Works like the public find_motion().
Motion find_motion_about(const Scan& scan, KnownAxis known, const NoticeCallback& on_notice, const StopToken& stop);

/// Returns the scan with the motion in its geometry and in its record. Its facts stay as they are, so a job's
/// identity holds the request, and not numbers whose last digits may differ between processors.
ScanContents with_motion(ScanContents scan, const Motion& motion);

/// Returns one shift for each stored view of a scan in files. A view that is not selected gets a shift between
/// those of its neighbours.
Shifts shifts_of_stored_views(const ScanContents& scan, const Motion& motion);

}  // namespace ctrecon
