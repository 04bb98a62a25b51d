#include "ctrecon/grid.hpp"

#include <fmt/core.h>

#include <Eigen/Geometry>
#include <cmath>

#include "base/box.hpp"
#include "base/units.hpp"
#include "ctrecon/errors.hpp"
#include "options/messages.hpp"

namespace ctrecon {
namespace {

Eigen::Matrix3d axes_after(const Eigen::Vector3d& rotation) {
  if (!rotation.allFinite())
    throw InputError(with_option_names("the volume's rotation is not finite; check `rotation`"));
  Eigen::Matrix3d axes = Eigen::Matrix3d::Identity();
  for (int axis = 0; axis < 3; ++axis)
    axes = Eigen::AngleAxisd(radians(rotation[axis]), Eigen::Vector3d::Unit(axis)).toRotationMatrix() * axes;
  // A quarter turn gives exact zeros, so that such a grid keeps the symmetries on which the kernels rely.
  return axes.unaryExpr([](double entry) { return std::abs(entry) < 1e-15 ? 0 : entry; });
}

}  // namespace

// NOLINTBEGIN(modernize-pass-by-value): Eigen asks for references.
Grid::Grid(const GridSize& size, const Eigen::Vector3d& voxel_size, const Eigen::Vector3d& center,
           const Eigen::Vector3d& rotation)
    : size_(size), voxel_size_(voxel_size), center_(center), rotation_(rotation), axes_(axes_after(rotation)) {
  if (!(voxel_size.allFinite() && voxel_size.minCoeff() > 0)) {
    throw InputError(format_message("the voxel size is {}, {}, {} mm, but must be positive; check `voxel_size`",
                                    voxel_size.x(), voxel_size.y(), voxel_size.z()));
  }
  check_shape({size.x(), size.y(), size.z()}, with_option_names("the volume (see `shape` and `voxel_size`)"));
  if (!center.allFinite()) throw InputError(with_option_names("the volume's center is not finite; check `center`"));
}
// NOLINTEND(modernize-pass-by-value)

Eigen::Vector3d Grid::position(Index x, Index y, Index z) const {
  const Eigen::Array3d from_middle =
      GridSize(x, y, z).cast<double>().array() - (size_.cast<double>().array() - 1) / 2;
  return center_ + axes_ * (from_middle * voxel_size_.array()).matrix();
}

Grid Grid::slices(IndexRange range) const {
  const Range z = within(range, size_.z(), option_name("slices"));
  if (z.size() == size_.z()) return *this;
  const auto middle_of_slice = [&](Index slice) -> Eigen::Vector3d {
    return center_ + axes_.col(2) * ((static_cast<double>(slice) - middle_of(size_.z())) * voxel_size_.z());
  };
  return {{size_.x(), size_.y(), z.size()},
          voxel_size_,
          (middle_of_slice(z.begin) + middle_of_slice(z.end - 1)) / 2,
          rotation_};
}

}  // namespace ctrecon
