#pragma once

#include <optional>
#include <string>
#include <vector>

#include "ctrecon/scan.hpp"
#include "io/hdf5_reader.hpp"
#include "io/setting.hpp"

namespace ctrecon {

/// What was understood of a scan. Reading goes on past a problem, so that one message names them all.
struct ScanFindings {
  std::vector<Setting> settings;
  std::vector<std::string> problems;   ///< each with its remedy
  std::optional<CircularOrbit> orbit;  ///< unless vectors place the views
};

/// The geometry that a scan file and the options give to frames of this shape. Empty if a problem was found.
std::optional<Geometry> read_geometry(const hdf5::Reader& file, const Shape& shape, const ScanOptions& options,
                                      ScanFindings& findings);

}  // namespace ctrecon
