#pragma once

#include <optional>
#include <string>

#include "ctrecon/geometry.hpp"
#include "ctrecon/grid.hpp"

namespace ctrecon::bench {

/// A scan and a grid to time. All but the helix have N^3 voxels of 1 mm and N^2 pixels of 2 mm, over a full circle.
/// The source is 2N mm from the axis and 4N mm from the detector.
struct Workload {
  std::string name;
  std::optional<CircularOrbit> orbit;  ///< none if only per-view vectors describe it
  Geometry geometry;
  Grid grid;

  bool is_helix() const { return orbit && orbit->feed != 0; }
  /// Returns the voxels times the views. A helix counts the views of one turn, which is how many see a voxel.
  double updates() const;
};

/// Returns the workload XS, S, L, XL, R, LAB, V, H, P or T. Throws InputError for any other name.
Workload workload_named(const std::string& name);

}  // namespace ctrecon::bench
