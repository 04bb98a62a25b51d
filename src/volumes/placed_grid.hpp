#pragma once

// Converts between a Grid and the numbers by which a volume's header places its voxels. Triples are x, y, z.

#include <array>

#include "ctrecon/grid.hpp"
#include "volumes/volume_writer.hpp"

namespace ctrecon {

/// Returns the grid whose first voxel has its center at `origin` before the rotation. Lengths are mm. Throws
/// InputError if there is no such grid.
Grid placed_grid(const Shape& shape, const std::array<double, 3>& voxel_size, const std::array<double, 3>& origin,
                 const std::array<double, 3>& rotation);

VoxelPlacement placement_of(const Grid& grid);

/// Returns a header in which only the members that describe the grid are set.
VolumeHeader header_of(const Grid& grid);

/// Returns the member "rotation" of a format's own metadata, or zeros if it has none. Throws Json::exception if the
/// member is damaged.
inline std::array<double, 3> rotation_in(const Json& metadata) {
  return metadata.value("rotation", std::array<double, 3>{});
}

}  // namespace ctrecon
