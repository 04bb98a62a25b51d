#pragma once

#include <optional>

#include "formats/stored_scan.hpp"
#include "scan/scan_findings.hpp"

namespace ctrecon {

struct ScanGeometry {
  std::optional<Geometry> geometry{};    ///< none if a problem was found
  std::optional<CircularOrbit> orbit{};  ///< also none if vectors place the views
};

/// What a scan and the options give to views of this shape.
ScanGeometry read_geometry(const StoredScan& scan, const Shape& shape, const ScanOptions& options,
                           ScanFindings& findings);

}  // namespace ctrecon
