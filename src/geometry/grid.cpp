#include "ctrecon/grid.hpp"

#include <fmt/core.h>

#include <Eigen/Geometry>
#include <cmath>
#include <limits>

#include "base/box.hpp"
#include "base/units.hpp"
#include "ctrecon/errors.hpp"
#include "geometry/coverage.hpp"
#include "options/messages.hpp"

namespace ctrecon {
namespace {

void check_voxel_size(const Eigen::Vector3d& size) {
  if (!(size.allFinite() && size.minCoeff() > 0)) {
    throw InputError(format_message("the voxel size is {}, {}, {} mm, but must be positive; check `voxel_size`",
                                    size.x(), size.y(), size.z()));
  }
}

Eigen::Matrix3d axes_after(const Eigen::Vector3d& rotation) {
  if (!rotation.allFinite())
    throw InputError(with_option_names("the volume's rotation is not finite; check `rotation`"));
  Eigen::Matrix3d axes = Eigen::Matrix3d::Identity();
  for (int axis = 0; axis < 3; ++axis)
    axes = Eigen::AngleAxisd(radians(rotation[axis]), Eigen::Vector3d::Unit(axis)).toRotationMatrix() * axes;
  // A quarter turn gives exact zeros, so that such a grid keeps the symmetries on which the kernels rely.
  return axes.unaryExpr([](double entry) { return std::abs(entry) < 1e-15 ? 0 : entry; });
}

/// The part of the rotation axis that the views cover. All values are in mm.
struct SeenOnAxis {
  Eigen::Vector3d voxel_size = Eigen::Vector3d::Zero();  ///< the mean size of a pixel on the axis
  double middle_z = 0;
  double height = 0;
};

SeenOnAxis seen_on_axis(const Geometry& geometry) {
  SeenOnAxis seen;
  const double share = 1 / static_cast<double>(geometry.views().size());
  double lowest = std::numeric_limits<double>::infinity();
  double highest = -lowest;
  for (const View& view : geometry.views()) {
    const ImageOnAxis image(view, geometry.beam());
    seen.voxel_size += share * Eigen::Vector3d(image.pixel_width, image.pixel_width, image.pixel_height);
    seen.middle_z += share * image.middle_z;
    lowest = std::min(lowest, image.middle_z);
    highest = std::max(highest, image.middle_z);
  }
  const double travel = helix_travel(geometry);
  if (travel > 0) seen.middle_z = (lowest + highest) / 2;
  seen.height = static_cast<double>(geometry.rows()) * seen.voxel_size.z() + travel;
  return seen;
}

}  // namespace

// NOLINTBEGIN(modernize-pass-by-value): Eigen asks for references.
Grid::Grid(const GridSize& size, const Eigen::Vector3d& voxel_size, const Eigen::Vector3d& center,
           const Eigen::Vector3d& rotation)
    : size_(size), voxel_size_(voxel_size), center_(center), rotation_(rotation), axes_(axes_after(rotation)) {
  check_voxel_size(voxel_size);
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

Grid field_of_view(const Geometry& geometry, const GridOptions& options) {
  const Eigen::Vector3d rotation = options.rotation.value_or(Eigen::Vector3d::Zero());
  if (options.size && options.voxel_size) {
    return {*options.size, *options.voxel_size, options.center.value_or(Eigen::Vector3d::Zero()), rotation};
  }
  double width = 0;
  SeenOnAxis seen;
  try {
    width = 2 * Coverage(geometry).field_of_view_radius();
    seen = seen_on_axis(geometry);
  } catch (const InputError& error) {
    throw InputError(format_message(
        "{}. Such a scan has no default volume; iterate and backproject take it with both `shape` and `voxel_size`",
        error.what()));
  }
  const Eigen::Vector3d voxel_size = options.voxel_size.value_or(seen.voxel_size);
  if (options.size) return {*options.size, voxel_size, options.center.value_or(Eigen::Vector3d::Zero()), rotation};

  check_voxel_size(voxel_size);
  const Eigen::Array3d extent(width, width, seen.height);
  // The tolerance keeps a rounding error from adding a voxel. The clamp keeps the cast to Index defined.
  const GridSize size = (extent / voxel_size.array() - 1e-6).ceil().max(1).min(1e18).cast<Index>();
  return {size, voxel_size, options.center.value_or(Eigen::Vector3d(0, 0, seen.middle_z)), rotation};
}

}  // namespace ctrecon
