#pragma once

// Tells the object from the air in a coarse, smoothed reconstruction.

#include "calibration/metal_voxels.hpp"

namespace ctrecon {

/// The attenuations that describe such a volume, in 1/mm.
struct ObjectLevels {
  explicit ObjectLevels(const Array& volume);

  /// Returns whether nothing stands out from the noise.
  bool is_empty() const { return !(peak > 7 * noise); }
  /// Returns whether a threshold can part the bulk of the object from the noise.
  bool is_clear() const { return usual > 10 * noise; }

  /// The standard deviation of the noise and the streaks in the air.
  float noise = 0;
  /// Half of the object's total attenuation lies in voxels above this.
  float usual = 0;
  float peak = 0;
};

/// The values of the mask that mark_object() returns.
enum ObjectMark : std::uint8_t {
  kAirMark,
  /// The voxel is too faint to be told from haze by its value alone, but lies inside an even region.
  kFaintMark,
  /// The voxel stands out clearly, but is too faint for solid, as in a wire that is thinner than a voxel.
  kThinMark,
  kSolidMark,
  /// The volume cannot tell. mark_object() does not give this mark.
  kUnknownMark,
};

/// Returns a mark for each voxel. Specks of a few voxels that lie apart count as air. `haze` is the attenuation
/// that the air has in the volume.
VoxelBytes mark_object(const Array& volume, const ObjectLevels& levels, float haze);

}  // namespace ctrecon
