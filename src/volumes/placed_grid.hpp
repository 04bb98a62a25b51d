#pragma once

#include <array>

#include "ctrecon/grid.hpp"

namespace ctrecon {

/// Returns the grid whose first voxel has its center at `origin`. The triples are x, y, z in mm. Throws InputError
/// if there is no such grid.
inline Grid placed_grid(const Shape& shape, const std::array<double, 3>& voxel_size,
                        const std::array<double, 3>& origin) {
  const Grid centered({shape[2], shape[1], shape[0]}, Eigen::Vector3d(voxel_size.data()));
  return {centered.size(), centered.voxel_size(), Eigen::Vector3d(origin.data()) - centered.position(0, 0, 0)};
}

}  // namespace ctrecon
