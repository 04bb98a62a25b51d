#pragma once

#include <functional>
#include <span>
#include <vector>

#include "ctrecon/fdk.hpp"

namespace ctrecon::reference {

using LineIntegrals = std::function<double(Index view, Index row, Index column)>;

struct Voxel {
  Index x, y, z;
};

/// Returns the unmasked FDK reconstruction at the given voxels. It evaluates the formula directly in float64,
/// without FFTs, projection matrices or any split. It calls `line_integrals` from several threads.
std::vector<double> fdk(const Geometry& geometry, const Grid& grid, const LineIntegrals& line_integrals,
                        std::span<const Voxel> voxels, const FdkOptions& options = {});

}  // namespace ctrecon::reference
