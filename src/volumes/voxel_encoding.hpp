#pragma once

// How the values of a volume map to the voxels that a file stores.

#include <algorithm>
#include <cstdint>
#include <vector>

#include "base/sample_type.hpp"
#include "ctrecon/output.hpp"

namespace ctrecon {

/// The units of a reconstructed volume, which holds linear attenuation coefficients.
inline constexpr const char* kAttenuationUnits = "1/mm";

inline constexpr double kLargestUint16 = 65535;

constexpr SampleType sample_type_of(VoxelType type) {
  switch (type) {
    case VoxelType::float32: return SampleType::float32;
    case VoxelType::uint16: return SampleType::uint16;
  }
  return {};
}

/// Returns the size of one stored voxel.
constexpr Index voxel_bytes(VoxelType type) { return size_of(sample_type_of(type)); }

/// Returns true for an integer type, which needs a window to say what its levels stand for.
constexpr bool needs_window(VoxelType type) {
  switch (type) {
    case VoxelType::float32: return false;
    case VoxelType::uint16: return true;
  }
  return false;
}

/// Returns the difference in value between two adjacent uint16 levels.
inline double step_of(const VoxelWindow& window) { return (window.high - window.low) / kLargestUint16; }

/// Converts uint16 voxels back to the values that they stand for.
inline void decode(const std::vector<std::uint16_t>& voxels, const VoxelWindow& window, float* values) {
  std::ranges::transform(voxels, values, [low = window.low, step = step_of(window)](double level) {
    return static_cast<float>(low + level * step);
  });
}

}  // namespace ctrecon
