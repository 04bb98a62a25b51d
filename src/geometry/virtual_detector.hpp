#pragma once

// FDK filters along rows, which must be straight and follow the path of the source. The frames of a detector that
// is curved or strongly rolled, and all frames of a helix, are therefore resampled onto a virtual detector.

#include <optional>

#include "geometry/pixel_lookup.hpp"
#include "geometry/trajectory.hpp"

namespace ctrecon {

/// The virtual detector of a helix is upright, and its rows climb as the source does.
struct SlopedRows {
  /// The rows rise by this many mm for each mm across the axis.
  double slope;
  /// The heights on the axis that the detector must hold at each column, measured from a view's level.
  Interval heights;
};

/// A flat detector through the axis, which has the same place relative to the source in every view. It reaches as
/// far as the real detector does in all views, along the two lines through that one's middle. Its pixels are as
/// large as the image of the real middle pixel.
struct VirtualDetector {
  /// `real` must be in the axis's frame. `levels` holds the height of each view's source, or for a parallel beam
  /// any height near the detector. Throws InputError if the views share no part of such a detector.
  VirtualDetector(const Geometry& real, const std::vector<double>& levels,
                  const std::optional<SlopedRows>& sloped = {});

  Geometry geometry;
  std::vector<PixelLookup> lookups;
};

}  // namespace ctrecon
