#pragma once

#include "ctrecon/fdk.hpp"
#include "ctrecon/scan.hpp"
#include "engine/streams.hpp"

namespace ctrecon {

/// Runs FDK for only the three planes through the middle of a grid, which a preview shows. The sink gets boxes in
/// the indices of the whole grid, and gets the voxels in which two planes cross more than once. The report adds up
/// the times and the voxels of the three runs.
RunReport reconstruct_middle_planes(const Scan& scan, const Grid& grid, const FdkOptions& options, Sink& sink);

}  // namespace ctrecon
