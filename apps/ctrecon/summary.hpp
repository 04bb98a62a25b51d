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
/// With the `views` that each of its voxels met, also its speed.
std::string where_the_time_went(const RunReport& report, Index views = 0);

}  // namespace ctrecon::cli
