#include "ctrecon/grid.hpp"

#include <fmt/core.h>

#include <cmath>
#include <limits>

#include "base/box.hpp"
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

// NOLINTNEXTLINE(modernize-pass-by-value): Eigen asks for references.
Grid::Grid(const GridSize& size, const Eigen::Vector3d& voxel_size, const Eigen::Vector3d& center)
    : size_(size), voxel_size_(voxel_size), center_(center) {
  check_voxel_size(voxel_size);
  check_shape({size.x(), size.y(), size.z()}, with_option_names("the volume (see `shape` and `voxel_size`)"));
  if (!center.allFinite()) throw InputError(with_option_names("the volume's center is not finite; check `center`"));
}

Eigen::Vector3d Grid::position(Index x, Index y, Index z) const {
  const Eigen::Array3d from_middle =
      GridSize(x, y, z).cast<double>().array() - (size_.cast<double>().array() - 1) / 2;
  return center_ + (from_middle * voxel_size_.array()).matrix();
}

Grid Grid::slices(IndexRange range) const {
  const Range z = within(range, size_.z(), option_name("slices"));
  if (z.size() == size_.z()) return *this;
  const double height = (position(0, 0, z.begin).z() + position(0, 0, z.end - 1).z()) / 2;
  return {{size_.x(), size_.y(), z.size()}, voxel_size_, {center_.x(), center_.y(), height}};
}

Grid field_of_view(const Geometry& geometry, const GridOptions& options) {
  if (options.size && options.voxel_size) {
    return {*options.size, *options.voxel_size, options.center.value_or(Eigen::Vector3d::Zero())};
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
  if (options.size) return {*options.size, voxel_size, options.center.value_or(Eigen::Vector3d::Zero())};

  check_voxel_size(voxel_size);
  const Eigen::Array3d extent(width, width, seen.height);
  // The tolerance keeps a rounding error from adding a voxel. The clamp keeps the cast to Index defined.
  const GridSize size = (extent / voxel_size.array() - 1e-6).ceil().max(1).min(1e18).cast<Index>();
  return {size, voxel_size, options.center.value_or(Eigen::Vector3d(0, 0, seen.middle_z))};
}

}  // namespace ctrecon
