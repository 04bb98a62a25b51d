#pragma once

#include "fdk/tables.hpp"

namespace ctrecon {

/// Tables that make FDK's kernels approach the projectors' adjoint. Throws InputError unless the volume lies wholly
/// ahead of each source.
FdkTables unmatched_tables(const Geometry& geometry, const Grid& grid);

}  // namespace ctrecon
