#include "ctrecon/grid.hpp"

#include <fmt/core.h>

#include <cmath>

#include "base/box.hpp"
#include "ctrecon/errors.hpp"
#include "geometry/fan.hpp"

namespace ctrecon {
namespace {

void check_voxel_size(const Eigen::Vector3d& size) {
  if (!(size.allFinite() && size.minCoeff() > 0)) {
    throw InputError(fmt::format("the voxel size is {}, {}, {} mm, but must be positive; check --voxel-size",
                                 size.x(), size.y(), size.z()));
  }
}

/// The detector scaled down to the axis, averaged over the views. In mm.
struct ImageOnAxis {
  double pixel_width = 0;
  double pixel_height = 0;
  double middle_z = 0;
};

ImageOnAxis image_on_axis(const Geometry& geometry) {
  ImageOnAxis image;
  const double share = 1 / static_cast<double>(geometry.views().size());
  for (const View& view : geometry.views()) {
    const SourceFrame frame(view);
    const double scale = frame.radius / frame.middle_ray.x();
    image.pixel_width += share * scale * view.column_step.norm();
    image.pixel_height += share * scale * view.row_step.norm();
    image.middle_z += share * (view.source.z() + scale * frame.middle_ray.z());
  }
  return image;
}

}  // namespace

// NOLINTNEXTLINE(modernize-pass-by-value): Eigen asks for references.
Grid::Grid(const GridSize& size, const Eigen::Vector3d& voxel_size, const Eigen::Vector3d& center)
    : size_(size), voxel_size_(voxel_size), center_(center) {
  check_voxel_size(voxel_size);
  check_shape({size.x(), size.y(), size.z()}, "the volume (see --size and --voxel-size)");
  if (!center.allFinite()) throw InputError("the volume's center is not finite; check --volume-center");
}

Eigen::Vector3d Grid::position(Index x, Index y, Index z) const {
  const Eigen::Array3d from_middle =
      GridSize(x, y, z).cast<double>().array() - (size_.cast<double>().array() - 1) / 2;
  return center_ + (from_middle * voxel_size_.array()).matrix();
}

Grid field_of_view(const Geometry& geometry, const GridOptions& options) {
  const double width = 2 * Fan(geometry).field_of_view_radius;
  const ImageOnAxis image = image_on_axis(geometry);
  const Eigen::Vector3d voxel_size =
      options.voxel_size.value_or(Eigen::Vector3d(image.pixel_width, image.pixel_width, image.pixel_height));
  if (options.size) return {*options.size, voxel_size, options.center.value_or(Eigen::Vector3d::Zero())};

  check_voxel_size(voxel_size);
  const Eigen::Array3d extent(width, width, static_cast<double>(geometry.rows()) * image.pixel_height);
  // The tolerance keeps rounding from adding a voxel; the clamp keeps the cast defined.
  const GridSize size = (extent / voxel_size.array() - 1e-6).ceil().max(1).min(1e18).cast<Index>();
  return {size, voxel_size, options.center.value_or(Eigen::Vector3d(0, 0, image.middle_z))};
}

}  // namespace ctrecon
