#pragma once

#include <optional>

#include "io/scan_findings.hpp"
#include "io/stored_scan.hpp"

namespace ctrecon {

struct ScanGeometry {
  std::optional<Geometry> geometry{};    ///< none if a problem was found
  std::optional<CircularOrbit> orbit{};  ///< also none if vectors place the views
};

/// What a scan and the options give to views of this shape.
ScanGeometry read_geometry(const StoredScan& scan, const Shape& shape, const ScanOptions& options,
                           ScanFindings& findings);

}  // namespace ctrecon
