#pragma once

// How the values of a volume map to the voxels that a file stores.

#include <optional>

#include "base/voxel_type.hpp"
#include "options/hounsfield.hpp"

namespace ctrecon {

/// Returns true for an integer type, which needs a window to say what its levels stand for.
constexpr bool needs_window(VoxelType type) { return sample_type_of(type) != SampleType::float32; }

/// Returns the type of voxel that is stored as `type`, if there is one.
constexpr std::optional<VoxelType> voxel_type_of(SampleType type) {
  for (const VoxelType candidate : {VoxelType::float32, VoxelType::uint16, VoxelType::uint8}) {
    if (sample_type_of(candidate) == type) return candidate;
  }
  return std::nullopt;
}

/// Returns the level of an integer type that stands for the high end of the window.
constexpr Index highest_level(VoxelType type) { return (Index{1} << (8 * voxel_bytes(type))) - 1; }

/// Returns the difference in value between two adjacent levels of an integer type.
inline double step_of(const VoxelWindow& window, VoxelType type) {
  return (window.high - window.low) / static_cast<double>(highest_level(type));
}

/// Rounds `count` values to the nearest levels of an integer type. Returns how many lay outside the window or were
/// NaN; these get the lowest or the highest level.
Index encode(const float* values, Index count, const VoxelWindow& window, VoxelType type, void* levels);

/// Converts `count` levels of an integer type back to the values that they stand for.
void decode(const void* levels, Index count, const VoxelWindow& window, VoxelType type, float* values);

}  // namespace ctrecon
