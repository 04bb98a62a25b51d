#pragma once

#include "base/sample_type.hpp"
#include "ctrecon/output.hpp"

namespace ctrecon {

constexpr SampleType sample_type_of(VoxelType type) {
  switch (type) {
    case VoxelType::float32: return SampleType::float32;
    case VoxelType::uint16: return SampleType::uint16;
    case VoxelType::uint8: return SampleType::uint8;
  }
  return {};
}

/// Returns the size of one stored voxel.
constexpr Index voxel_bytes(VoxelType type) { return size_of(sample_type_of(type)); }

}  // namespace ctrecon
