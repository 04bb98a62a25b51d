#pragma once

// Finds a flat virtual detector whose columns run along z for a detector that is rolled, tilted or curved.

#include <optional>

#include "base/box.hpp"
#include "ctrecon/geometry.hpp"
#include "geometry/pixel_map.hpp"
#include "geometry/window.hpp"

namespace ctrecon {

/// Returns whether the columns of every view's detector run along z, to a thousandth of a pixel.
bool is_upright(const Geometry& geometry);

/// Virtual pixels are at most this many times smaller than real ones.
inline constexpr double kFinestResampling = 3;

struct UprightView {
  /// The virtual detector has the same middle as the real one.
  View view;
  PixelMap map;
};

/// Returns the virtual detector for one view. Its pixels are at least `fineness` times smaller than the smallest
/// image of a real pixel. Returns nothing if no upright plane of a reasonable size meets all the view's rays.
std::optional<UprightView> upright_view(const Geometry& geometry, const View& view, double fineness);

/// Returns the virtual pixels from which these real pixels are resampled.
Window upright_window(const PixelMap& map, const Window& pixels);

/// Returns a window that holds each pixel of `within` that is resampled from one of the virtual pixels.
Window detector_window(const PixelMap& map, const Window& upright, const Window& within);

/// Returns whether two maps differ by less than float32 can show at the corners of the detector.
bool are_alike(const PixelMap& a, const PixelMap& b);

}  // namespace ctrecon
