#pragma once

// What a perspective lets a backprojection kernel take for granted.

#include <array>
#include <optional>

#include "geometry/perspective.hpp"

namespace ctrecon {

/// A block of a GPU's threads takes this many voxel columns along x and along y.
inline constexpr int kBlockSide = 16;
/// And in shared memory one of these many slices, the longer if it can.
inline constexpr std::array kBlockRuns{32, 16};
/// The kernel holds an index within a footprint in 7 bits.
inline constexpr int kMaxFootprintSide = 128;

/// What changes along z, in the least regular view.
enum class DetectorTilt {
  upright,  ///< only the row
  rolled,   ///< the column too
  tilted,   ///< and the depth
};

/// Holds the pixels that any block falls on in any view, and one column more on either side.
struct Footprint {
  int columns;  ///< even
  int rows;
  float margin;  ///< in pixels; it exceeds float32's rounding of any coordinate
  int run;       ///< the block's slices
};

/// From a view to the one that may see the volume a quarter turn on.
constexpr Index views_per_quarter(Index views) { return views / 4; }

struct Regularity {
  Regularity() = default;
  /// All voxels must lie ahead of the source.
  explicit Regularity(const Perspective& perspective);

  /// 1 or -1 if the volume looks the same after a quarter turn about z, and each view sees it as the one that came
  /// a quarter of the views (rounded down) before, turned that way from x toward y. Else 0. Up to three views at
  /// the end are left out of this, such as one at 360 degrees.
  int quarter_turn = 0;
  DetectorTilt tilt = DetectorTilt::tilted;
  /// For each of kBlockRuns. None if a side would pass kMaxFootprintSide.
  std::array<std::optional<Footprint>, kBlockRuns.size()> footprints{};
};

}  // namespace ctrecon
