#pragma once

#include <optional>
#include <string>

#include "ctrecon/geometry.hpp"
#include "ctrecon/grid.hpp"

namespace ctrecon::bench {

/// A scan and a grid to time. Each has N^3 voxels of 1 mm and N^2 pixels of 2 mm, over a full circle. The source is
/// 2N mm from the axis and 4N mm from the detector.
struct Workload {
  std::string name;
  std::optional<CircularOrbit> orbit;  ///< none if only per-view vectors describe it
  Geometry geometry;
  Grid grid;

  double updates() const { return static_cast<double>(grid.size().prod() * geometry.shape()[0]); }
};

/// Returns the workload XS, S, L, XL, R or V. Throws InputError for any other name.
Workload workload_named(const std::string& name);

}  // namespace ctrecon::bench
