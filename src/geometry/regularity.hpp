#pragma once

// Finds the symmetries and the bounds of a scan that the faster backprojection kernels rely on.

#include <array>
#include <optional>

#include "base/precision.hpp"
#include "geometry/perspective.hpp"

namespace ctrecon {

/// A block of GPU threads takes this many voxels along x and along y.
inline constexpr int kBlockSide = 16;
/// In the shared-memory kernel, a block takes one of these numbers of slices. It takes the larger if that fits.
inline constexpr std::array kBlockRuns{32, 16};
/// The kernel holds an index within a footprint in 7 bits.
inline constexpr int kMaxFootprintSide = 128;

/// Tells which of a voxel's detector coordinates change along z, in the least regular view.
enum class DetectorTilt {
  upright,  ///< Only the row changes.
  rolled,   ///< The row and the column change.
  tilted,   ///< The row, the column and the depth change.
};

/// Returns the variant of the shared-memory kernel that serves a detector. A helix has no variant for a rolled
/// detector, because its virtual detector is upright unless the grid is turned against the axis.
constexpr DetectorTilt kernel_variant(DetectorTilt tilt, bool is_helix) {
  return is_helix && tilt == DetectorTilt::rolled ? DetectorTilt::tilted : tilt;
}

/// The size of a window that holds the pixels on which any block of voxels falls in any view, with one more column
/// on either side.
struct Footprint {
  DetectorTilt tilt_in(Precision precision) const { return is_fast(precision) ? fast_tilt : exact_tilt; }

  int columns;  ///< always even
  int rows;
  float margin;  ///< in pixels; it exceeds float32's rounding of any coordinate
  int run;       ///< the number of slices in a block
  /// The two tilts choose the variant of the shared-memory kernel in each precision. In fast precision, a detector
  /// counts as rolled if its tilt leaves the runs straight, and as tilted if a run spans too many pixels; see
  /// geometry/straight_runs.hpp.
  DetectorTilt exact_tilt;
  DetectorTilt fast_tilt;
};

/// Returns the number of views from one view to the view that may lie a quarter turn further on.
constexpr Index views_per_quarter(Index views) { return views / 4; }

struct Regularity {
  Regularity() = default;
  /// All voxels must lie ahead of the source. With `travels`, the views move along the volume as in a helix, and
  /// the footprints hold only the blocks that fall on the detector.
  explicit Regularity(const Perspective& perspective, bool travels = false);

  /// This is 1 or -1 if the scan has a quarter-turn symmetry, and 0 otherwise. The symmetry holds if the grid is
  /// unchanged by a quarter turn about z, and each view is the one views_per_quarter() before it, turned by a
  /// quarter. The sign is positive for a turn from x toward y. Up to three views at the end, such as one at 360
  /// degrees, need not follow the symmetry.
  int quarter_turn = 0;
  DetectorTilt tilt = DetectorTilt::tilted;
  /// The footprint for each of kBlockRuns, or nothing if one of its sides would exceed kMaxFootprintSide.
  std::array<std::optional<Footprint>, kBlockRuns.size()> footprints{};
};

}  // namespace ctrecon
