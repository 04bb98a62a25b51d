#pragma once

#include "ctrecon/grid.hpp"
#include "ctrecon/run.hpp"
#include "ctrecon/scan.hpp"

#pragma GCC visibility push(default)
namespace ctrecon {

/// Returns the smallest grid that holds the scanned object with a small margin, as far as the object lies in the
/// field of view. The grid has the voxel size, the rotation and any center of `options`, which must have no size.
/// If the scan shows no object, the grid holds the whole field of view. A notice gives the result.
///
/// The object is found on the CPU in a reduced copy of the scan, so the result does not depend on the devices.
/// Throws InputError if the scan has no field of view, or if ScanOptions::host_memory is too small for that copy.
Grid grid_around_object(const Scan& scan, const GridOptions& options = {}, const NoticeCallback& on_notice = {},
                        const ProgressCallback& on_progress = {});

}  // namespace ctrecon
#pragma GCC visibility pop
