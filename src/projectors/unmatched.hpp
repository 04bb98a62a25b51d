#pragma once

#include "fdk/tables.hpp"

namespace ctrecon {

/// Returns tables with which FDK's kernels approximate the adjoint of the projectors. Throws InputError unless the
/// detector is flat, and the whole volume lies ahead of the source in every view.
FdkTables unmatched_tables(const Geometry& geometry, const Grid& grid);

}  // namespace ctrecon
