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

/// FDK at some voxels, unmasked, in float64 and straight from the formula: no FFT, matrices or parts.
/// It calls `line_integrals` from several threads.
std::vector<double> fdk(const Geometry& geometry, const Grid& grid, const LineIntegrals& line_integrals,
                        std::span<const Voxel> voxels, const FdkOptions& options = {});

}  // namespace ctrecon::reference
