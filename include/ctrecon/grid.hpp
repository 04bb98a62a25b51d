#pragma once

#include <Eigen/Core>
#include <optional>

#include "ctrecon/array.hpp"
#include "ctrecon/geometry.hpp"

#pragma GCC visibility push(default)
namespace ctrecon {

/// The numbers of voxels along x, y and z.
using GridSize = Eigen::Matrix<Index, 3, 1>;

/// Describes where the voxels of a volume lie. Vectors are in the order x, y, z, and lengths are mm.
class Grid {
 public:
  /// `rotation` turns the grid about its center by so many degrees: first about the fixed x, then about y, and then
  /// about z. Throws InputError for values that describe no volume.
  Grid(const GridSize& size, const Eigen::Vector3d& voxel_size,
       const Eigen::Vector3d& center = Eigen::Vector3d::Zero(),
       const Eigen::Vector3d& rotation = Eigen::Vector3d::Zero());

  const GridSize& size() const { return size_; }
  const Eigen::Vector3d& voxel_size() const { return voxel_size_; }
  const Eigen::Vector3d& center() const { return center_; }
  const Eigen::Vector3d& rotation() const { return rotation_; }
  /// Returns the matrix whose columns are the directions in which the indices x, y and z grow.
  const Eigen::Matrix3d& axes() const { return axes_; }
  Shape shape() const { return {size_.z(), size_.y(), size_.x()}; }
  /// Returns the position of a voxel's center.
  Eigen::Vector3d position(Index x, Index y, Index z) const;
  /// Returns the grid of some slices along z, in which each voxel keeps its position. Throws InputError if the
  /// range reaches beyond this grid.
  Grid slices(IndexRange range) const;

  bool operator==(const Grid&) const = default;

 private:
  GridSize size_;
  Eigen::Vector3d voxel_size_;
  Eigen::Vector3d center_;
  Eigen::Vector3d rotation_;
  Eigen::Matrix3d axes_;
};

/// Each option that is set replaces one part of the default grid.
struct GridOptions {
  /// By default the grid has enough voxels to cover the field of view.
  std::optional<GridSize> size{};
  /// The default is the pixel size divided by the magnification.
  std::optional<Eigen::Vector3d> voxel_size{};
  /// By default the center lies on the rotation axis. It is level with the detector's image on the axis, or at z =
  /// 0 if `size` is given.
  std::optional<Eigen::Vector3d> center{};
  /// The rotation is in degrees, as the constructor of Grid takes it.
  std::optional<Eigen::Vector3d> rotation{};
};

/// Returns the grid that holds a cylinder about the scan's own axis. The cylinder is as wide as the detector's
/// wider side sweeps, or in a short scan its narrower side. It is as tall as the detector's image on the axis, plus
/// the travel of a helix or a stack. A laminography gets a flatter cylinder, which suits a plate.
Grid field_of_view(const Geometry& geometry, const GridOptions& options = {});

}  // namespace ctrecon
#pragma GCC visibility pop
