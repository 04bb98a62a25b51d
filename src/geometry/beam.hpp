#pragma once

#include "ctrecon/geometry.hpp"

namespace ctrecon {

/// Returns true if the rays are parallel, and false if they diverge from one source point. A third kind of beam
/// must be handled by every caller, so it does not compile until it has been added here.
constexpr bool is_parallel(Beam beam) {
  switch (beam) {
    case Beam::cone: return false;
    case Beam::parallel: return true;
  }
  return false;
}

/// Returns the unit direction of the ray through the middle of a flat detector.
inline Eigen::Vector3d middle_direction(const View& view, Beam beam) {
  return (is_parallel(beam) ? view.source : view.detector_middle - view.source).normalized();
}

}  // namespace ctrecon
