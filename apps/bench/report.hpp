#pragma once

#include <span>
#include <string>

#include "bench.hpp"

namespace ctrecon::bench {

struct Result {
  std::string name;
  std::string projector;  ///< empty for FDK
  FdkOptions options;
  Measurement measured;
};

std::string table_heading();
std::string table_row(const Result& result);
std::string as_json(std::span<const Result> results);

}  // namespace ctrecon::bench
