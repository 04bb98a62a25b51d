#pragma once

#include <optional>

#include "formats/stored_scan.hpp"
#include "scan/scan_findings.hpp"

namespace ctrecon {

struct ScanGeometry {
  std::optional<Geometry> geometry{};    ///< It is empty if a problem was found.
  std::optional<CircularOrbit> orbit{};  ///< It is also empty if vectors place the views.
  Shifts shifts{};                       ///< The geometry is the orbit with these shifts.
  /// See ScanContents::center_of_vectors.
  std::optional<double> center_of_vectors{};
};

/// Returns the geometry of all views on the whole detector, from the options and else from the scan's files.
/// `shape` is that of the frames after any transposition.
ScanGeometry read_geometry(const StoredScan& scan, const Shape& shape, const ScanOptions& options,
                           ScanFindings& findings);

}  // namespace ctrecon
