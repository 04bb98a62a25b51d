#pragma once

// Shows a scan as its files hold it, before any correction.

#include "ctrecon/resident_scan.hpp"
#include "scan/prepared_scan.hpp"

namespace ctrecon {

FrameLayout layout_of(const ScanContents& scan, const Framing& given, const Illumination& illumination);

/// Reads raw frames as float32; see ResidentScan::raw_frames.
Array read_raw_frames(const ScanContents& scan, const Shape& raw_shape, const FrameRegion& region, Index step,
                      const StopToken& stop);

}  // namespace ctrecon
