#pragma once

#include <optional>
#include <string>

#include "ctrecon/geometry.hpp"
#include "ctrecon/grid.hpp"

namespace ctrecon::bench {

/// N^3 voxels of 1 mm from N^2 pixels of 2 mm, with SOD 2N and SDD 4N, over a full circle.
struct Workload {
  std::string name;
  std::optional<CircularOrbit> orbit;  ///< none if only per-view vectors describe it
  Geometry geometry;
  Grid grid;

  double updates() const { return static_cast<double>(grid.size().prod() * geometry.shape()[0]); }
};

/// XS, S, L, XL, R or V. Throws InputError.
Workload workload_named(const std::string& name);

}  // namespace ctrecon::bench
