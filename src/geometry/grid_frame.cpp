#include "geometry/grid_frame.hpp"

#include "geometry/trajectory.hpp"

namespace ctrecon {

// Without a rotation, each function returns its argument as it is, so that no rounding moves a ray or a voxel.

Eigen::Vector3d in_frame_of(const Grid& grid, const Eigen::Vector3d& point) {
  if (!is_rotated(grid)) return point;
  return grid.center() + grid.axes().transpose() * (point - grid.center());
}

Geometry in_frame_of(const Grid& grid, const Geometry& geometry) {
  if (!is_rotated(grid)) return geometry;
  Eigen::Isometry3d motion = Eigen::Isometry3d::Identity();
  motion.linear() = grid.axes().transpose();
  motion.translation() = grid.center() - grid.axes().transpose() * grid.center();
  return moved(geometry, motion);
}

Eigen::AlignedBox3d in_frame_of(const Grid& grid, const Eigen::AlignedBox3d& box) {
  if (!is_rotated(grid) || box.isEmpty()) return box;
  const Eigen::Vector3d center = in_frame_of(grid, Eigen::Vector3d(box.center()));
  const Eigen::Vector3d half = grid.axes().transpose().cwiseAbs() * box.sizes() / 2;
  return {center - half, center + half};
}

Grid out_of_frame_of(const Grid& grid, const Grid& upright) {
  if (!is_rotated(grid)) return upright;
  return {upright.size(), upright.voxel_size(), grid.center() + grid.axes() * (upright.center() - grid.center()),
          grid.rotation()};
}

Eigen::AlignedBox3d outline_of(const Grid& grid) {
  const Eigen::Vector3d half = grid.size().cast<double>().cwiseProduct(grid.voxel_size()) / 2;
  return {grid.center() - half, grid.center() + half};
}

}  // namespace ctrecon
