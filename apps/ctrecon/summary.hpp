#pragma once

#include <string>

#include "ctrecon/grid.hpp"
#include "ctrecon/output.hpp"
#include "ctrecon/run.hpp"

// The lines with which a job ends.

namespace ctrecon::cli {

std::string wrote_volume(const Output& output, const Grid& grid, const Geometry& geometry);
/// `values` reads like "counts".
std::string wrote_scan(const Output& output, const Geometry& geometry, const char* values);
/// `voxels` is 0 if that is not known.
std::string where_the_time_went(const RunReport& report, Index voxels = 0, Index views = 0);

}  // namespace ctrecon::cli
