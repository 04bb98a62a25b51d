#pragma once

#include <optional>
#include <string>
#include <vector>

#include "geometry/tracing.hpp"
#include "geometry/upright_detector.hpp"
#include "geometry/voxel_shadow.hpp"

namespace ctrecon {

/// All that the footprint projectors need to know about one view.
struct ShadowedView {
  /// Returns the upright pixels from which these pixels of the detector are made.
  Window upright_pixels(const Window& pixels) const { return map ? upright_window(*map, pixels) : pixels; }
  /// Returns the detector's pixels of `within` in which the voxels may have a weight.
  Window pixels_met(const Box& voxels, const Window& within) const;

  /// `footprint`, `secants` and `bounds` describe the upright detector, which is the real one without a `map`.
  FootprintView footprint;
  RaySecants secants;
  /// Its windows hold every pixel that a shadow touches.
  TracedView bounds;
  std::optional<PixelMap> map;
};

/// Returns the reason why the footprint model cannot serve a scan of this grid, or nothing if it can.
std::optional<std::string> obstacle_to_footprints(const Geometry& geometry, const Grid& grid);

/// Returns the table for all views. Either all of them have a map, or none has. Throws InputError if
/// obstacle_to_footprints() finds one.
std::vector<ShadowedView> shadowed_views(const Geometry& geometry, const Grid& grid);

}  // namespace ctrecon
