#pragma once

#include "cpu/filtered_views.hpp"
#include "fdk/view_batch.hpp"

namespace ctrecon::cpu {

/// A thread takes at most this many lines along y at a time.
inline constexpr Index kBlockLines = 16;

/// Tells which voxels share a SIMD vector.
enum class LaneLayout {
  /// A small rectangle in one slice. This is the faster layout, but it takes no helix, and needs a detector that is
  /// parallel to z and rolled by less than kSteepestPatchSlope. It interpolates on a lattice that is sheared by the
  /// roll, which differs from bilinear interpolation by about half the slope, relative to white noise.
  patch,
  /// A run along z. This layout takes any geometry, and interpolates bilinearly.
  run,
};

/// The most detector columns per row by which a line along z may lean in LaneLayout::patch. That is a roll of just
/// over half a degree. The sheared lattice then stays within the margin of Perspective::shadow().
inline constexpr double kSteepestPatchSlope = 0.009;

/// Adds the views to the voxels, with linear interpolation in float32 and the widest SIMD that this CPU has.
void backproject(const FilteredViews& filtered, const KernelViews& views, const KernelVoxels& voxels,
                 LaneLayout layout, int threads);

}  // namespace ctrecon::cpu
