#pragma once

#include <span>
#include <string>

#include "bench.hpp"

namespace ctrecon::bench {

struct Result {
  std::string name;  ///< such as "L:host"
  FdkOptions options;
  double updates;
  std::vector<Timing> timings;
  Index voxels_checked;
  reference::Deviation deviation;
};

std::string table_heading();
std::string table_row(const Result& result);
std::string as_json(std::span<const Result> results);

}  // namespace ctrecon::bench
