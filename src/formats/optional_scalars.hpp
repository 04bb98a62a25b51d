#pragma once

#include <array>

#include "ctrecon/scan.hpp"
#include "files/unit_names.hpp"
#include "formats/stored_values.hpp"

namespace ctrecon {

/// A number of an orbit that is 0 in a plain circle. Files and records hold it only if it is set.
struct OptionalScalar {
  /// The name of its dataset, of its key in a description or a record, and of its option.
  const char* name;
  Quantity quantity;
  double CircularOrbit::*value;
  Stored<double> StoredOrbit::*stored;
  std::optional<double> ScanOptions::*option;
};

inline constexpr std::array<OptionalScalar, 4> kOptionalScalars{
    {{"feed", Quantity::length, &CircularOrbit::feed, &StoredOrbit::feed, &ScanOptions::feed},
     {"axis_tilt", Quantity::angle, &CircularOrbit::axis_tilt, &StoredOrbit::axis_tilt, &ScanOptions::axis_tilt},
     {"detector_yaw", Quantity::angle, &CircularOrbit::detector_yaw, &StoredOrbit::detector_yaw,
      &ScanOptions::detector_yaw},
     {"detector_tilt", Quantity::angle, &CircularOrbit::detector_tilt, &StoredOrbit::detector_tilt,
      &ScanOptions::detector_tilt}}};

}  // namespace ctrecon
