#pragma once

#include <optional>
#include <string>

#include "ctrecon/geometry.hpp"

#pragma GCC visibility push(default)
namespace ctrecon {

struct OrbitFit {
  /// The circle that sums up a geometry. The angles are those of the views about the scan's own axis. The first
  /// lies in (-180, 180], and each step goes the short way round. All other numbers are means over the views, and
  /// the distances run along the central ray. The orbit has no feed, no tilts and no yaw.
  CircularOrbit orbit;
  /// True if the orbit gives the geometry again, to a millionth of a pixel.
  bool is_exact = false;
};

/// Finds the angles and the distances of any geometry. Throws InputError if its axis has no image on the detector.
OrbitFit fit_orbit(const Geometry& geometry);

/// Returns a sentence for the user if the geometry looks as if its angles had been given in radians. The functions
/// that simulate or read a scan give that sentence as a warning.
std::optional<std::string> doubt_about_angles(const Geometry& geometry);

}  // namespace ctrecon
#pragma GCC visibility pop
