#pragma once

#include "ctrecon/grid.hpp"
#include "scan/scan_contents.hpp"

namespace ctrecon {

/// Suggests binning if FDK's voxels are much larger than the pixels. A voxel takes one sample of each view, so it
/// misses the photons of the pixels in between. The suggestion is a warning if the loss is large and the scan is
/// noisy. It reads a few rows of two frames, and only if the voxels are that coarse and the scan is in files.
void check_voxels_use_the_pixels(const ScanContents& scan, const Grid& grid, const NoticeCallback& on_notice);

}  // namespace ctrecon
