#pragma once

#include <string>

#include "ctrecon/grid.hpp"
#include "ctrecon/output.hpp"
#include "ctrecon/run.hpp"

// The summary lines that a command prints when its job has finished.

namespace ctrecon::cli {

std::string wrote_volume(const Output& output, const Grid& grid, const Geometry& geometry);
/// `values` says what the frames hold, such as "counts".
std::string wrote_scan(const Output& output, const Geometry& geometry, const char* values,
                       std::string_view format = "HDF5");
/// Returns the time of each stage and the devices' shares. If `views` gives the number of views that were
/// backprojected into each voxel, the line also has the speed in GUPS.
std::string where_the_time_went(const RunReport& report, Index views = 0);

}  // namespace ctrecon::cli
