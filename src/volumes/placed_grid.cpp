#include "volumes/placed_grid.hpp"

#include "geometry/grid_frame.hpp"

namespace ctrecon {
namespace {

std::array<double, 3> triple_of(const Eigen::Vector3d& vector) { return {vector.x(), vector.y(), vector.z()}; }

}  // namespace

Grid placed_grid(const Shape& shape, const std::array<double, 3>& voxel_size, const std::array<double, 3>& origin,
                 const std::array<double, 3>& rotation) {
  const Grid centered({shape[2], shape[1], shape[0]}, Eigen::Vector3d(voxel_size.data()));
  return {centered.size(), centered.voxel_size(), Eigen::Vector3d(origin.data()) - centered.position(0, 0, 0),
          Eigen::Vector3d(rotation.data())};
}

VoxelPlacement placement_of(const Grid& grid) {
  const Eigen::Matrix3d& axes = grid.axes();
  return {{triple_of(axes.col(0)), triple_of(axes.col(1)), triple_of(axes.col(2))},
          triple_of(grid.position(0, 0, 0))};
}

VolumeHeader header_of(const Grid& grid) {
  VolumeHeader header{grid.shape(), triple_of(grid.voxel_size()), triple_of(unrotated(grid).position(0, 0, 0))};
  if (is_rotated(grid)) {
    header.rotation = triple_of(grid.rotation());
    header.rotated = placement_of(grid);
  }
  return header;
}

}  // namespace ctrecon
