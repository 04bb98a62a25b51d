// Finds the default grid of a scan.

#include "ctrecon/errors.hpp"
#include "ctrecon/grid.hpp"
#include "geometry/coverage.hpp"
#include "geometry/virtual_detector.hpp"
#include "options/messages.hpp"

namespace ctrecon {
namespace {

/// The cylinder about the axis that the default grid holds. All lengths are in mm, in the axis's frame.
struct SeenCylinder {
  double width = 0;
  double height = 0;
  double middle_z = 0;
  /// The mean size of a pixel on the axis.
  double pixel_width = 0;
  double pixel_height = 0;
};

/// In a laminography, all views see a double cone. Returns the height over which that is as wide as the field of
/// view, but at least a quarter of the width.
double height_for_a_plate(const Geometry& geometry, const SeenCylinder& seen) {
  const Eigen::Vector3d ray = SourceFrame(geometry.views().front(), geometry.beam()).middle_ray.normalized();
  const double at_full_width = (seen.height - seen.width * std::abs(ray.z())) / ray.head<2>().norm();
  return std::min(std::max(at_full_width, seen.width / 4), seen.height);
}

SeenCylinder seen_cylinder(const Trajectory& trajectory) {
  // The rows of a detector that is curved, or rolled this far, say little about its reach across the axis.
  constexpr double kMostSkew = 20;
  const Geometry& real = trajectory.geometry;
  const Geometry geometry = real.detector_radius() > 0 || largest_skew(real) > kMostSkew
                                ? VirtualDetector(real, trajectory.heights).geometry
                                : real;
  const ViewList all = all_views(real.shape()[0]);
  SeenCylinder seen{2 * Coverage(with_only(geometry, trajectory.circles.empty() ? all : trajectory.circles.front()))
                            .field_of_view_radius()};
  const double share = 1 / static_cast<double>(geometry.views().size());
  Interval middles;
  for (const View& view : geometry.views()) {
    const ImageOnAxis image(view, geometry.beam());
    seen.pixel_width += share * image.pixel_width;
    seen.pixel_height += share * image.pixel_height;
    seen.middle_z += share * image.middle_z;
    middles.include(image.middle_z);
  }
  seen.height = static_cast<double>(geometry.rows()) * seen.pixel_height;
  if (is_laminography(real)) seen.height = height_for_a_plate(geometry, seen);
  if (trajectory.travels()) seen.middle_z = middles.middle();
  seen.height += trajectory.travel;
  return seen;
}

/// Returns the center of a grid of a given size. That is the origin, unless the scan turns about an axis beside it.
Eigen::Vector3d center_for_a_given_size(const Geometry& geometry) {
  const ScanAxis axis(geometry);
  return axis.is_fitted && axis.to_axis_frame().translation().norm() > 1e-9 * axis.point.norm()
             ? axis.point
             : Eigen::Vector3d::Zero();
}

}  // namespace

Grid field_of_view(const Geometry& geometry, const GridOptions& options) {
  const Eigen::Vector3d rotation = options.rotation.value_or(Eigen::Vector3d::Zero());
  const auto of_given_size = [&](const Eigen::Vector3d& voxel_size) {
    return Grid(options.size.value(), voxel_size,
                options.center ? *options.center : center_for_a_given_size(geometry), rotation);
  };
  if (options.size && options.voxel_size) return of_given_size(*options.voxel_size);
  SeenCylinder seen;
  Eigen::Isometry3d to_world;
  try {
    const Trajectory trajectory(geometry);
    seen = seen_cylinder(trajectory);
    to_world = trajectory.to_axis_frame.inverse();
  } catch (const InputError& error) {
    throw InputError(format_message(
        "{}. Such a scan has no default volume; iterate and backproject take it with both `shape` and `voxel_size`",
        error.what()));
  }
  const Grid one_voxel(GridSize::Ones(), options.voxel_size.value_or(Eigen::Vector3d::Ones()),
                       to_world * Eigen::Vector3d(0, 0, seen.middle_z), rotation);
  // `along` holds the cosines between the scan's axis and the axes of the grid.
  const Eigen::Array3d along = (one_voxel.axes().transpose() * to_world.linear().col(2)).array().abs().min(1);
  const Eigen::Vector3d voxel_size =
      options.voxel_size.value_or(along.square() * seen.pixel_height + (1 - along.square()) * seen.pixel_width);
  if (options.size) return of_given_size(voxel_size);

  const Eigen::Array3d extent = along * seen.height + (1 - along.square()).sqrt() * seen.width;
  // The tolerance keeps a rounding error from adding a voxel. The clamp keeps the cast to Index defined.
  const GridSize size = (extent / voxel_size.array() - 1e-6).ceil().max(1).min(1e18).cast<Index>();
  return {size, voxel_size, options.center.value_or(one_voxel.center()), rotation};
}

}  // namespace ctrecon
